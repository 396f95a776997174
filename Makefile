PYTHON ?= python3
BIN := .venv/bin
# An MCP server that the tests use. Without npm, those tests are skipped.
FILESYSTEM_VERSION := 2026.8.31
FILESYSTEM_SERVER := .node/filesystem-$(FILESYSTEM_VERSION)

.PHONY: demo test lint chaos bench pins

demo: .venv/installed
	@$(BIN)/signoff demo

test: .venv/installed-dev $(if $(shell command -v npm),$(FILESYSTEM_SERVER))
	$(BIN)/pytest -q -n auto

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

chaos: .venv/installed-dev
	$(BIN)/python -m tests.chaos

bench: .venv/installed-dev
	$(BIN)/python -m tests.bench

pins:
	rm -rf .venv
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e '.[dev]'
	{ head -n 1 requirements.txt; $(BIN)/pip freeze --exclude-editable; } > requirements.new
	mv requirements.new requirements.txt

.venv/installed: pyproject.toml requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Signoff needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q --disable-pip-version-check -c requirements.txt -e .
	@touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install -q --disable-pip-version-check -c requirements.txt -e '.[dev]'
	@touch $@

$(FILESYSTEM_SERVER):
	npm install --prefix .node --no-save --no-package-lock --ignore-scripts --no-audit --no-fund --loglevel=error \
		@modelcontextprotocol/server-filesystem@$(FILESYSTEM_VERSION)
	@touch $@
