package hostfs

// spellingOnDisk returns path unchanged. On Linux, cordon refuses to run where a file system ignores case.
func spellingOnDisk(path string) string { return path }
