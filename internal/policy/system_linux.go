package policy

const nativeSystem = "linux"

func spellingOnDisk(path string) string { return path }
