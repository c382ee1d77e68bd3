# Each target does its own set-up, in .venv. It needs Python 3.11 or newer: `make demo PYTHON=python3.12` picks one.
PYTHON ?= python3
BIN := .venv/bin
OHIF := tests/adapters/dicom/ohif
PROVIDER := tests/adapters/hospital/workstation/provider
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo test quick lint schemas benchmarks

demo: .venv/installed
	$(BIN)/evm demo -o demo

test: .venv/installed-dev $(OHIF)/node_modules $(PROVIDER)/node_modules
	$(BIN)/pytest -ra --numprocesses 2 --dist loadfile --no-loadscope-reorder

quick: .venv/installed-dev
	$(BIN)/pytest -q --numprocesses 2 --dist loadfile -m "not slow"

lint: .venv/installed-dev scripts/javascript/node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	bash scripts/javascript/lint

schemas: .venv/installed
	$(BIN)/python scripts/schemas.py

# DATA=FOLDER adds the figures that need research data.
benchmarks: .venv/installed-dev
	$(BIN)/python benchmarks/run.py $(if $(DATA),--data "$(DATA)")

# Without npm, the tests of OHIF's loader and of sign-in skip, and `make lint` fails.
%/node_modules: %/package-lock.json
	if command -v npm > /dev/null; then cd $* && npm ci --silent --no-audit; fi

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed: add PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	$(BIN)/evm models fetch
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
