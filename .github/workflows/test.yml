name: test

on: [push, pull_request]

permissions:
  contents: read

jobs:
  portable:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, macos-15-intel, ubuntu-24.04]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - name: Allow user namespaces, so that both of Linux's tiers run
        if: runner.os == 'Linux'
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install with the system's own tools
        run: PREFIX="$RUNNER_TEMP/prefix" ./install.sh && "$RUNNER_TEMP/prefix/bin/cordon" doctor
      - name: Run the black-box suites
        if: ${{ !cancelled() }}
        run: make test-portable
