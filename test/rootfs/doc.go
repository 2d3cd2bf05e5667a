// Package rootfs runs programs in a made-up root directory, in new user and mount namespaces.
//
// In there the home directory, the project and cordon always have the same paths, /etc has fixed content, and the user
// id is the test's choice. So output and stored files can be compared with files in the repository, byte for byte.
// A suite that uses this package calls Main from its TestMain, and New in each test.
package rootfs
