package restart

import "testing"

func TestRestartablePrograms(t *testing.T) {
	for executable, want := range map[string]bool{
		"/usr/bin/ruby3.1":                      true,
		"/usr/bin/ruby-mri":                     true,
		"/home/a/.rbenv/versions/3.2/bin/ruby":  true,
		"/bin/busybox":                          true,
		"/home/a/.rbenv/versions/ruby/bin/perl": false,
		"/usr/bin/rubyfmt":                      false,
		"/usr/bin/python3.11":                   false,
	} {
		if got := isRestartable(executable); got != want {
			t.Errorf("%s: got %v, want %v", executable, got, want)
		}
	}
}
