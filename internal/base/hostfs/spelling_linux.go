package hostfs

func spellingOnDisk(path string) string { return path }
