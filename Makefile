PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv/lowest

.PHONY: demo test slow lint lowest

demo: .venv/core
	$(BIN)/siotsim run

test: lint
	$(BIN)/pytest -n 2 --dist worksteal -m "not slow"

slow: .venv/dev
	$(BIN)/pytest -n 2 --dist worksteal -m slow

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=src $(BIN)/lint-imports

# The lowest versions that pyproject.toml allows. Two numbas would overwrite each other's cache.
lowest: $(LOWEST)/ready
	NUMBA_CACHE_DIR="$(CURDIR)/$(LOWEST)/numba" $(LOWEST)/bin/pytest -k "not (own_page or debugger or santander or pythons_own or periodic or central)" \
		tests/test_commands.py tests/agents/test_interface.py tests/scenarios/readers tests/analysis/lab/test_lab.py

.venv/core: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@ .venv/core

$(LOWEST)/ready: .venv/dev
	$(BIN)/uv venv --quiet --clear --python 3.11 $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable ".[cluster,search,lab]"
	$(BIN)/uv pip install --quiet --python $(LOWEST) hypothesis pytest
	touch $@
