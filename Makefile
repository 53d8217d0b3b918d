# `make build` needs only Go, and `make test` Go and Node. The other targets install pinned tools from
# conda-forge into .tools/, with micromamba.

TOOLS := .tools
# Built from source, since it must be built by a Go as new as the code's.
GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0

.PHONY: build test fuzz e2e e2e-tools lint bench bench-export bench-cloud bench-limits clean

build:
	CGO_ENABLED=0 go build -o bin/lakededup ./cmd/lakededup

test:
	go test ./...

# Ten minutes each, in at most 4 GB of address space.
fuzz:
	ulimit -v 4000000; for target in job:FuzzJob runner:FuzzFooter runner:FuzzPage; do \
		go test ./shared/$${target%:*} -run '^$$' -fuzz $${target#*:} -fuzztime 10m -fuzzminimizetime 20x -parallel 1 || exit; \
	done

# ARGS goes to pytest: make e2e ARGS='-k corpus'
# -count=1, because Go's test cache cannot see the server.
e2e: build e2e-tools
	e2e/with-s3 go test -count=1 -tags e2e -run S3 ./...
	e2e/with-s3 $(TOOLS)/e2e/bin/python -m pytest $(ARGS)

e2e-tools: $(TOOLS)/e2e/.installed $(TOOLS)/cloud/.installed $(TOOLS)/search/.installed \
	node_modules/.package-lock.json e2e/node_modules/.package-lock.json

lint: $(TOOLS)/lint/.installed
	go vet ./...
	go vet -tags e2e ./...
	go run $(GOLANGCI_LINT) run
	$(TOOLS)/lint/bin/ruff check
	$(TOOLS)/lint/bin/ruff format --diff
	$(TOOLS)/lint/bin/mypy

bench: build $(TOOLS)/bench/.installed bench/node_modules/.package-lock.json
	CGO_ENABLED=0 go build -o bin/floor ./bench/floor
	PATH="$(CURDIR)/$(TOOLS)/bench/bin:$$PATH" python -m bench $(ARGS)

bench-export: build $(TOOLS)/bench/.installed $(TOOLS)/search/.installed bench/node_modules/.package-lock.json
	PATH="$(CURDIR)/$(TOOLS)/bench/bin:$$PATH" PYTHONPATH=e2e python -m bench.export $(ARGS)

# ARGS picks parts: scale, handlers, latency
bench-cloud: build e2e-tools
	e2e/with-s3 $(TOOLS)/e2e/bin/python -m bench.aws $(ARGS)

bench-limits: build $(TOOLS)/bench/.installed bench/node_modules/.package-lock.json
	PATH="$(CURDIR)/$(TOOLS)/bench/bin:$$PATH" python -m bench.limits $(ARGS)

clean:
	rm -rf bin $(TOOLS) .bench cdk.out node_modules bench/node_modules e2e/node_modules

node_modules/.package-lock.json: package-lock.json
	npm ci

%/node_modules/.package-lock.json: %/package-lock.json
	cd $* && npm ci

$(TOOLS)/e2e/.installed: e2e/environment.yml
$(TOOLS)/cloud/.installed: e2e/cloud-environment.yml
$(TOOLS)/search/.installed: e2e/search-environment.yml
$(TOOLS)/lint/.installed: .ci/lint-environment.yml
$(TOOLS)/bench/.installed: bench/environment.yml

$(TOOLS)/%/.installed:
	@command -v micromamba >/dev/null || { \
		echo "micromamba is not on PATH; it is needed to install the tools in $^." >&2; \
		echo "See https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" >&2; \
		exit 1; }
	rm -rf $(@D)
	micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$(CURDIR)/$(@D)" --file $^
	touch $@
