# `make demo` and `make test` each do all the set-up that they need.

PYTHON ?= python3
VENV ?= .venv
PYTEST_ARGS ?= -n 3 --dist loadfile
SEEDS ?= 20000
FIRST ?= 0
PROCESSES ?= 1
# By name, or by the first line. The job files that a release wrote are samples, not source.
SHELL_FILES = $(sort $(shell git ls-files '*.sh'; \
	git grep -InE '^.!.*\b(ba)?sh\b' -- ':!*/released/*' | sed -n 's/^\([^:]*\):1:.*/\1/p'))

export PATH := $(PATH):$(CURDIR)/.tools/bin

.PHONY: demo test test-long benchmark simulate docs lint format

demo: $(VENV)/.installed
	$(VENV)/bin/weir run ./flow-examples/ensemble-forecast
	@cat "$${WEIR_RUN_ROOT:-$$HOME/weir-run}/ensemble-forecast/runN/share/report.txt"

test: $(VENV)/.installed-dev
	bash .ci/system-packages
	$(VENV)/bin/pytest -m 'not long' $(PYTEST_ARGS)

# The large system tests, which CI runs after the others.
test-long: $(VENV)/.installed-dev
	bash .ci/system-packages
	$(VENV)/bin/pytest -m long $(PYTEST_ARGS)

# Any number of seeds of the simulation, or with REPLAY=N all that happens in one.
simulate: $(VENV)/.installed-dev
	$(VENV)/bin/python -m tests.simulation $(if $(REPLAY),--replay $(REPLAY),--seeds $(SEEDS) --first $(FIRST)) \
		--processes $(PROCESSES) $(if $(THEME),--theme $(THEME))

benchmark: $(VENV)/.installed
	$(VENV)/bin/python -m benchmarks $(BENCHMARK_ARGS)

# The manual as a site, in build/manual. The build checks every link and anchor.
docs: $(VENV)/.installed-dev
	$(VENV)/bin/python -m mkdocs build

lint: $(VENV)/.installed-dev node_modules/.package-lock.json docs
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports
	shellcheck $(SHELL_FILES)
	npm run --silent lint

format: $(VENV)/.installed-dev node_modules/.package-lock.json
	$(VENV)/bin/ruff check --fix .
	$(VENV)/bin/ruff format .
	npm run --silent format

node_modules/.package-lock.json: package-lock.json
	npm ci --silent --no-audit --no-fund --ignore-scripts

$(VENV)/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' \
		|| { echo "Weir needs Python 3.11 or later: make PYTHON=/path/to/python3" >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: setup.cfg | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.installed-dev: setup.cfg | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ $(VENV)/.installed
