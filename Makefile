GO ?= go
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
COMMIT ?= $(shell git rev-parse HEAD 2>/dev/null || echo unknown)
export CGO_ENABLED = 0
# Releases need it, and with it everywhere all targets share one build cache.
export GOFLAGS += -trimpath

.PHONY: build dist test test-quick test-portable test-agents test-install test-kernels fuzz lint lint-go lint-scripts bench demo clean

build:
	$(GO) build -buildvcs=false -ldflags '-s -w -X main.version=$(VERSION) -X main.commit=$(COMMIT)' -o bin/cordon ./cmd/cordon

dist:
	sh packaging/dist.sh

test:
	$(GO) test -count=1 -timeout 40m ./...
	$(GO) test -count=1 -tags macsim ./darwin ./internal/enforce/macinit
	$(GO) test -count=1 -tags macsim -run DuringTheStart ./internal/supervise/run

# The unit tests and the check of imports, but no black-box suite.
test-quick:
	$(GO) test -count=1 $$($(GO) list ./... | grep -vE '^cordon/test(/|$$)') ./test/imports
	$(GO) test -count=1 -tags macsim ./darwin ./internal/enforce/macinit

# The black-box suites that run on macOS too.
test-portable:
	$(GO) test -count=1 ./test/portable ./test/hooks

# AGENTS names a folder in which test/agents/package.json is installed already.
test-agents:
	CORDON_TEST_AGENTS='$(AGENTS)' $(GO) test -count=1 -timeout 30m -tags agents -run '$(value RUN)' ./test/agents

# Makes a release of the working tree, and installs it in every way.
test-install:
	$(GO) test -count=1 -timeout 15m -tags install ./test/install

# KERNELS picks scenarios, and RUN tests. See docs/kernels.md.
test-kernels:
	$(GO) run ./test/kernels -scenarios '$(KERNELS)' -run '$(value RUN)' $(KERNELS_FLAGS)

# make test runs each target's seeds. This runs each for FUZZTIME.
FUZZTIME ?= 20s
fuzz:
	@grep -roE --include='*_test.go' '^func Fuzz\w+' internal | while IFS=': ' read -r file _ target; do \
		$(GO) test "./$${file%/*}" -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) || exit; \
	done

lint: lint-go lint-scripts

lint-go:
	$(GO) vet -tags agents,install ./...
	$(GO) vet -tags macsim,faults ./...
	GOARCH=arm64 $(GO) vet ./...
	GOARCH=arm64 $(GO) build -o /dev/null ./cmd/cordon
	golangci-lint run
	golangci-lint run --build-tags macsim,faults ./darwin/... ./internal/enforce/... ./internal/supervise/limits/...
	for arch in arm64 amd64; do \
		export GOOS=darwin GOARCH=$$arch; \
		$(GO) build -o /dev/null ./cmd/cordon && $(GO) vet ./... && $(GO) test -exec true ./... > /dev/null && golangci-lint run || exit; \
	done

lint-scripts:
	actionlint
	shellcheck install.sh .ci/run test/demo.sh packaging/*.sh

# PARTS picks some of them, such as start-up and rivals.
bench: build
	$(GO) run ./test/bench bin/cordon $(PARTS)

demo: build
	@sh test/demo.sh "$(CURDIR)/bin/cordon"

clean:
	rm -rf bin dist
