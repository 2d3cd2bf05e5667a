package policy

const nativeSystem = "linux"
