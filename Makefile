# Each task does its own set-up. It needs only Python 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install -q --python $(BIN)/python
# Marks of what .venv holds: grigri and its dependencies, or the development tools too.
RUNNABLE := .venv/.runnable
READY := .venv/.ready
# Tests often wait for a machine, so three workers keep two cores busy.
PYTEST_FLAGS ?= -n 3 --dist loadfile --no-loadscope-reorder
# The tests start grigri hundreds of times, and it starts three times as fast from bytecode.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help setup demo demo-clean test test-fast test-live simulate chaos lint format docs fuzz bench lock migration

help: ## List the tasks
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-11s %s\n", $$1, $$2 }' Makefile

setup: $(READY) ## Install grigri and its development tools in .venv

# Putting pip in .venv takes seconds, so that is done only if Python has none of its own.
$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "grigri needs Python 3.11 or later; name one with PYTHON=")'
	$(PYTHON) -m venv --without-pip .venv
	sed -n '/^uv==/,/[^\\]$$/p' requirements.lock > .venv/uv.txt
	@$(PYTHON) -m pip --python $(BIN)/python install -q -r .venv/uv.txt 2>/dev/null \
		|| { $(PYTHON) -m venv .venv && $(BIN)/python -m pip install -q -r .venv/uv.txt; }

# The lock gives versions and hashes. Python compiles the few modules that the demo imports.
$(RUNNABLE): pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) --require-hashes -r pyproject.toml -c requirements.lock
	$(INSTALL) --no-deps -e .
	@touch $@

# uv compiles only what it installs, so the first time it replaces what the demo has left.
$(READY): pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) --compile-bytecode $(if $(wildcard $@),,--reinstall) -r requirements.lock
	$(INSTALL) --no-deps -e .
	@touch $(RUNNABLE) $@

demo: $(RUNNABLE) ## Deploy a web service behind a proxy, and fetch a page through it
	@PATH="$(CURDIR)/$(BIN):$$PATH" examples/demo.sh

demo-clean: $(RUNNABLE) ## Remove all that the demo made
	@PATH="$(CURDIR)/$(BIN):$$PATH" examples/demo.sh clean

test: $(READY) ## Run the tests, and name any left out for want of a service
	$(BIN)/pytest $(PYTEST_FLAGS)

test-fast: $(READY) ## Test every layer that needs no machine or service, in under a minute
	$(BIN)/pytest -q -n 2 --dist worksteal --ignore tests/e2e -m "not slow"

test-live: $(READY) ## Test with Juju's own programs, which docs/internals/testing.md names
	$(BIN)/pytest $(wildcard tests/*/live)

simulate: $(READY) ## Run the fault simulation: SEEDS=10000 FIRST=0 JOBS=2
	$(BIN)/python -m tests.simulation --seeds $(or $(SEEDS),10000) --first $(or $(FIRST),0) --jobs $(or $(JOBS),2)

chaos: $(READY) ## Run chaos on charms with planted bugs, and on sound ones: SEED=0 ONLY=NAME
	$(BIN)/python -m tests.chaos --seed $(or $(SEED),0) $(ONLY)

lint: $(READY) ## Check style, types and layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(READY) ## Format the code
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

docs: $(READY) ## Write the generated parts of docs/reference: commands.md, and the calls in juju-api.md
	$(BIN)/python -m grigri.cli.reference > .venv/commands.md
	mv .venv/commands.md docs/reference/commands.md
	$(BIN)/python -m tests.support.served_calls

fuzz: $(READY) ## Fuzz the parsers and the API, ten minutes each: FUZZ='api --seconds 60'
	$(BIN)/python -m tests.fuzzing $(FUZZ)

bench: $(READY) ## Measure speed and memory; ONLY=NAME chooses
	$(INSTALL) --group bench -c requirements.lock
	$(BIN)/python -m benchmarks $(ONLY)

lock: | $(BIN)/uv ## Pin the dependencies of pyproject.toml in requirements.lock
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --generate-hashes --all-extras \
		--group dev --no-annotate --custom-compile-command 'make lock' pyproject.toml -o requirements.lock

migration: $(READY) ## Draft the migration for a change to the records: NAME=what_it_does
	$(BIN)/python -m grigri.store.migrations $(NAME)
	$(BIN)/ruff format -q src/grigri/store/migrations
