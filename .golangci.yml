version: "2"
run:
  build-tags: [agents, install]
linters:
  default: standard
  enable:
    - bidichk
    - copyloopvar
    - errorlint
    - exhaustive
    - gocritic
    - gosec
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    errcheck:
      # Closing what was only read loses nothing.
      exclude-functions:
        - (*os.File).Close
        - (*os.Root).Close
        - (net.Listener).Close
        - golang.org/x/sys/unix.Close
    exhaustive:
      default-signifies-exhaustive: true
    gosec:
      excludes:
        - G103 # unsafe, which internal/enforce/spawn exists to hold
        - G115 # conversions of descriptors, flags and system call arguments
        - G304 # opening paths that the user names is the job
        - G703 # the same, found by taint analysis
        - G602 # it overlooks the checks before an index, and Go checks each one anyway
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      # Tests start programs and make files for other users on purpose.
      - path: (_test\.go$|^test/)
        linters: [gosec]
formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [cordon]
