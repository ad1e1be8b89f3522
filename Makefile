LINT_VERSION := v2.15.0
GOLANGCI_LINT ?= .tools/$(LINT_VERSION)/golangci-lint
AXE_VERSION := 4.14.1
TESTFLAGS ?=

.PHONY: run test test-postgres axe screenshots faults search bench fuzz dist generate lint check

run:
	go run ./cmd/holdfast serve

test:
	go test -timeout=60m $(TESTFLAGS) ./...

# The packages that use a database, on a throwaway PostgreSQL and Redis, with the tests of several instances.
test-postgres:
	scripts/with-servers go test -timeout=40m -skip '^(TestEveryPage|TestShippedPrograms.*)$$' $(TESTFLAGS) \
		$$(go list -f '{{.ImportPath}} {{.TestImports}} {{.XTestImports}}' ./... | awk '/dbtest/ {print $$1}')

# PostgreSQL's rows need it and Redis installed. BENCHFLAGS="-h" lists the choices.
bench:
	go run ./cmd/bench -on small,large $(BENCHFLAGS)
	FSYNC=on scripts/with-servers go run ./cmd/bench -on postgres $(BENCHFLAGS)

fuzz:
	scripts/fuzz

# The long run of the fault tests; see docs/faults.md.
SEED ?= 1
faults:
	go test -count=1 -timeout=60m -v -run '^TestFault' ./cmd/holdfast/tests -kills=500 -fault-seed=$(SEED) -real-timeouts

# The long run of the search for takeovers, and the proof that it finds them; see docs/accounts.md.
search:
	go test -count=1 -timeout=60m -v ./cmd/holdfast/tests/search -depth=2 -stories=100 -seed=$(SEED)
	scripts/search-mutants

# The accessibility checker, without which the test of every page is skipped.
axe:
	npm install --prefix .tools/axe-core --no-save --ignore-scripts --no-audit --no-fund axe-core@$(AXE_VERSION)

# A picture of every page and mail.
screenshots: axe
	go test ./cmd/holdfast/tests -run TestEveryPage -screenshots "$(CURDIR)/.tools/screenshots"

dist:
	scripts/dist

generate:
	go tool templ generate
	go test ./cmd/holdfast/internal/cli -run TestTheSettingsReference -rewrite-settings

lint: $(GOLANGCI_LINT)
	go vet ./...
	$(GOLANGCI_LINT) run
	go tool templ generate -check
	go mod tidy -diff

# Everything that CI runs. The race detector would make the full simulation and the search too slow.
check: lint
	go run ./cmd/holdfast simulate
	go test -count=1 ./cmd/holdfast/tests/search
	$(MAKE) test TESTFLAGS="-race -count=1"
	$(MAKE) test-postgres TESTFLAGS=-count=1

.tools/$(LINT_VERSION)/golangci-lint:
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
