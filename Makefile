GOLANGCI_LINT_VERSION := 2.12.2
STRIPE_MOCK_VERSION := v0.203.0
MAILPIT_VERSION := 1.30.1
PEBBLE_VERSION := v2.10.3
SCHEMATHESIS_VERSION := 4.32.5
# This package of Shopify's has the schema of its Admin API.
SHOPIFY_MCP_VERSION := 1.16.0
# Each is installed when a target first needs it.
GORELEASER ?= $(or $(shell command -v goreleaser),go run github.com/goreleaser/goreleaser/v2@v2.17.0)
GOVULNCHECK ?= go run golang.org/x/vuln/cmd/govulncheck@v1.10.0
# A count, since a time limit can end a clean run with "context deadline exceeded".
FUZZ_TIME ?= 300000x

GOLANGCI_LINT := .cache/golangci-lint-$(GOLANGCI_LINT_VERSION)/bin/golangci-lint
STRIPE_MOCK := .cache/stripe-mock-$(STRIPE_MOCK_VERSION)/stripe-mock
MAILPIT := .cache/mailpit-$(MAILPIT_VERSION)/bin/mailpit
PEBBLE := .cache/pebble-$(PEBBLE_VERSION)/pebble
SHOPIFY_SCHEMA := .cache/shopify-$(SHOPIFY_MCP_VERSION)
SERVERS := .cache/servers/fetched
WITH_SERVERS := go run ./internal/testenv/withservers
# Spark, DuckDB, Polars, and the checkers of Python.
PYTHON_TOOLS := .cache/python/installed
# The generators of clients, and what their code needs.
CLIENT_TOOLS := .cache/clients/python/installed .cache/clients/node_modules
# Set DUCKDB to use a command line that is already installed.
DUCKDB ?= .cache/python/bin/duckdb
# The race detector is slow, so CI has it on the tests with the most at once. make test-race has it on all.
RACED := go test -race -short ./internal/api/listener ./internal/base/parallel ./internal/base/refcount ./internal/ranking ./internal/ranking/shard ./internal/sale ./internal/storage/memory && \
	go test -race -run "Corrupted|Trending|Stream|SlowStrangers|LongerWindow|LevelOff" ./internal/api/...
VALKEY ?= $(or $(shell command -v valkey-server),redis-server)
# The folder of initdb and postgres, which Debian keeps off the path.
POSTGRES ?= $(lastword $(wildcard /usr/lib/postgresql/*/bin))

# The last release, from which make test-upgrade starts.
RELEASED_COMMIT := 6eecdac
RELEASED := .cache/released-$(RELEASED_COMMIT)/brisk

# Benchmarks must not run side by side.
.NOTPARALLEL:
.PHONY: build docs test test-race test-spark test-schema test-clients test-upgrade vulnerabilities release lint lint-tools fuzz cluster chaos chaos-cluster bench bench-rank bench-serve bench-drop bench-cluster bench-batch bench-day bench-soak bench-sync bench-parts bench-fallback clean

build:
	go build -o bin/brisk ./cmd/brisk

test: $(STRIPE_MOCK) $(MAILPIT) $(PEBBLE) $(SERVERS) $(if $(shell python3 -m ensurepip --version 2>/dev/null),$(PYTHON_TOOLS)) $(if $(shell command -v npm),node_modules $(SHOPIFY_SCHEMA))
	$(WITH_SERVERS) sh -c 'go test -timeout 25m ./... $(if $(RACE),&& $(RACED))'

test-race: $(STRIPE_MOCK) $(MAILPIT) $(PEBBLE) $(SERVERS) $(PYTHON_TOOLS) node_modules $(SHOPIFY_SCHEMA)
	$(WITH_SERVERS) go test -race -short -timeout 30m ./internal/...

test-spark: $(SERVERS) $(PYTHON_TOOLS)
	BRISK_TEST_SPARK=all BRISK_TEST_REQUIRE=spark,servers $(WITH_SERVERS) go test -count=1 -v -run TestSpark -timeout 30m ./e2e

test-schema: $(PYTHON_TOOLS)
	.cache/python/bin/pip install --quiet --disable-pip-version-check schemathesis==$(SCHEMATHESIS_VERSION)
	BRISK_TEST_SCHEMATHESIS=$(abspath .cache/python/bin/schemathesis) go test -count=1 -v -run TestSchemathesis -timeout 30m ./e2e

test-clients: $(CLIENT_TOOLS) $(PYTHON_TOOLS)
	BRISK_TEST_CLIENTS=$(abspath .cache/clients) go test -count=1 -v -run TestAGeneratedClient ./e2e

test-upgrade: $(SERVERS) $(RELEASED)
	BRISK_TEST_RELEASED=$(abspath $(dir $(RELEASED))) BRISK_TEST_REQUIRE=servers $(WITH_SERVERS) go test -count=1 -v -run TestAnUpgrade ./e2e

docs:
	go test -count=1 -run TestTheReferenceIsCurrent ./e2e -write-reference

vulnerabilities:
	$(GOVULNCHECK) ./...

release:
	$(GORELEASER) release --snapshot --clean --timeout 2h

# withservers is built first, since go run would report the Ctrl-C that ends the cluster as an error.
cluster: build $(SERVERS)
	go build -o bin/withservers ./internal/testenv/withservers
	bin/withservers deploy/local-cluster.sh

lint-tools: $(GOLANGCI_LINT) $(PYTHON_TOOLS) node_modules

# A shared cache would name the files of another clone, which may be gone.
lint: export GOLANGCI_LINT_CACHE := $(abspath .cache/lint)
lint: lint-tools
	@unformatted=$$(gofmt -l e2e cmd internal bench examples); test -z "$$unformatted" || { echo "Run gofmt -w on: $$unformatted"; exit 1; }
	go vet ./...
	GOOS=darwin GOARCH=arm64 go vet ./internal/base/prefetch ./internal/base/stored
	$(GOLANGCI_LINT) run ./...
	npx eslint eslint.config.js internal/web internal/ranking/report
	npx tsc
	cd spark && ../.cache/python/bin/ruff check --no-cache && ../.cache/python/bin/ruff format --no-cache --check && ../.cache/python/bin/mypy --cache-dir ../.cache/mypy rank.py
	.cache/python/bin/ruff check --no-cache --config spark/pyproject.toml bench internal/testenv/fakeregistry/testdata
	.cache/python/bin/ruff format --no-cache --check --config spark/pyproject.toml bench internal/testenv/fakeregistry/testdata
	.cache/python/bin/mypy --cache-dir .cache/mypy --config-file spark/pyproject.toml bench/rank/lists.py

fuzz:
	@set -e; for package in $$(go list ./internal/...); do \
		listed=$$(go test -list '^Fuzz' $$package); \
		for target in $$(echo "$$listed" | grep '^Fuzz' || true); do \
			go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZ_TIME) $$package; \
		done; \
	done

chaos: chaos-cluster $(PYTHON_TOOLS)
	BRISK_TEST_KILLS=100 go test -count=1 -v -run TestKills -timeout 30m ./e2e
	BRISK_TEST_SEEDS=500 go test -count=1 -run TestRandomSales -timeout 30m ./internal/sale

chaos-cluster: $(SERVERS)
	BRISK_TEST_CHAOS=true BRISK_TEST_REQUIRE=servers $(WITH_SERVERS) go test -count=1 -v -run TestChaos -timeout 45m ./e2e ./internal/storage/blob

bench: bench-rank bench-serve bench-drop bench-cluster bench-batch bench-day bench-soak bench-sync bench-parts bench-fallback

bench-rank: build $(PYTHON_TOOLS)
	go run ./bench/rank -brisk bin/brisk -duckdb $(DUCKDB) -python .cache/python/bin/python $(BENCH_FLAGS)

bench-serve: build
	go run ./bench/serve -brisk bin/brisk -valkey $(VALKEY) $(BENCH_SERVE_FLAGS)

bench-drop: build
	go run ./bench/serve -brisk bin/brisk -postgres '$(POSTGRES)' -only drop,streams $(BENCH_SERVE_FLAGS)

bench-cluster: build $(SERVERS)
	go run ./bench/serve -brisk bin/brisk -only kafka,topic,valkey $(BENCH_SERVE_FLAGS)

bench-batch: build $(PYTHON_TOOLS)
	go run ./bench/rank -brisk bin/brisk -duckdb $(DUCKDB) -only trending $(BENCH_FLAGS)
	go run ./bench/serve -brisk bin/brisk -only audit -products 1000000 -rounds 1 $(BENCH_SERVE_FLAGS)

bench-day bench-soak bench-sync: build
	go run ./bench/serve -brisk bin/brisk -only $(@:bench-%=%) $(BENCH_SERVE_FLAGS)

bench-fallback:
	go run ./bench/fallback

bench-parts:
	go test -p 1 -run '^$$' -bench . -count 5 $$(grep -rl --include='*_test.go' '^func Benchmark' internal | sed 's|/[^/]*$$||; s|^|./|' | sort -u)

clean:
	rm -rf bin dist .cache node_modules

node_modules: package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund
	touch $@

$(SERVERS): internal/testenv/servers/fetch.sh internal/testenv/servers/kafka.pom.xml
	$<

# Compiling it takes two minutes.
$(GOLANGCI_LINT):
ifneq ($(shell command -v micromamba),)
	micromamba create --quiet --yes --prefix $(abspath $(@D)/..) --override-channels --channel conda-forge golangci-lint=$(GOLANGCI_LINT_VERSION)
else
	GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION)
endif

$(SHOPIFY_SCHEMA):
	rm -rf $@.part
	mkdir -p $@.part
	cd $@.part && tar -xzf "$$(npm pack --silent @shopify/dev-mcp@$(SHOPIFY_MCP_VERSION))" --strip-components 1
	mv $@.part $@

$(MAILPIT):
ifneq ($(shell command -v micromamba),)
	micromamba create --quiet --yes --prefix $(abspath $(@D)/..) --override-channels --channel conda-forge mailpit=$(MAILPIT_VERSION)
else
	GOBIN=$(abspath $(@D)) go install github.com/axllent/mailpit@v$(MAILPIT_VERSION)
endif

$(PEBBLE):
	GOBIN=$(abspath $(@D)) go install github.com/letsencrypt/pebble/v2/cmd/pebble@$(PEBBLE_VERSION)

$(STRIPE_MOCK):
	GOBIN=$(abspath $(@D)) go install github.com/stripe/stripe-mock@$(STRIPE_MOCK_VERSION)

$(PYTHON_TOOLS): internal/testenv/requirements.txt
	python3 -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --no-compile --requirement $<
	touch $@

.cache/clients/python/installed: examples/clients/python/requirements.txt
	python3 -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --no-compile --requirement $<
	touch $@

.cache/clients/node_modules: examples/clients/typescript/package-lock.json
	mkdir -p $(@D)
	cp $< $(<D)/package.json $(@D)
	cd $(@D) && npm ci --ignore-scripts --no-audit --no-fund
	touch $@

$(RELEASED):
	mkdir -p $(@D)/source
	git archive $(RELEASED_COMMIT) | tar -x -C $(@D)/source
	cd $(@D)/source && go build -buildvcs=false -o ../brisk ./cmd/brisk
	rm -r $(@D)/source
