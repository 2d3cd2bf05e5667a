package policy

const nativeSystem = macOS
