PYTHON ?= python3
BIN := .venv/bin
# An MCP server that the tests use. Without npm, those tests are skipped.
FILESYSTEM_VERSION := 2026.8.31
FILESYSTEM_SERVER := .node/filesystem-$(FILESYSTEM_VERSION)

# The accessibility checker that the console's browser tests run.
AXE_VERSION := 4.14.1
AXE := .node/axe/installed-$(AXE_VERSION)

# A Slack that others wrote. It needs Node 24.
EMULATOR_VERSION := 0.12.2
EMULATOR := .node/emulator/installed-$(EMULATOR_VERSION)

# The coding agents that the hooks and `signoff mcp` are tried in.
CLAUDE_VERSION := 2.1.358
CODEX_VERSION := 0.177.3
GEMINI_VERSION := 0.72.0
CLIENTS := .node/clients/installed-$(CLAUDE_VERSION)-$(CODEX_VERSION)-$(GEMINI_VERSION)

NODE_PACKAGES := $(if $(shell command -v npm),$(FILESYSTEM_SERVER) $(AXE))

.PHONY: demo test test-lowest lint chaos bench soak emulator clients pins

demo: .venv/installed
	@$(BIN)/signoff demo $(OPTIONS)

test: .venv/installed-dev $(NODE_PACKAGES)
	$(BIN)/pytest -q -n auto

# Slow tests that use no library that the others don't: long runs of many events, our own rules and
# records, browsers, the hook, which keeps to the standard library, and whole deployments.
NOT_AT_LOWEST := tests/chaos tests/bench tests/faults tests/releases tests/agents/approvals \
	tests/agents/loop tests/bot/app tests/bot/deciding tests/bot/sandbox tests/bot/scenarios \
	tests/store/operations '*browser*' tests/client/hooks tests/packaging tests/deployment \
	tests/test_docs.py tests/test_tutorial.py

# The tests again, with each dependency at its lower bound in pyproject.toml.
test-lowest: .lowest/installed $(NODE_PACKAGES)
	.lowest/bin/python -m tests.dependencies check-lowest
	.lowest/bin/pytest -q -n auto $(addprefix --ignore-glob=,$(NOT_AT_LOWEST))

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

chaos: .venv/installed-dev
	$(BIN)/python -m tests.chaos

bench: .venv/installed-dev
	$(BIN)/python -m tests.bench

soak: .venv/installed-dev
	$(BIN)/python -m tests.bench.soak

emulator: .venv/installed-dev $(EMULATOR)
	$(BIN)/pytest -q tests/deployment/slack_emulator.py

# Much of its time is spent waiting, so three at once are quicker even on two cores.
clients: .venv/installed-dev $(CLIENTS)
	$(BIN)/pytest -q -n 3 tests/clients/real_*.py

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

# uv keeps the versions that its output file already has, where it can. So the tools and the indirect
# dependencies stay as pinned, and only what pyproject.toml bounds goes down.
.lowest/installed: .venv/installed-dev
	rm -rf .lowest
	$(PYTHON) -m venv .lowest
	$(BIN)/python -m tests.dependencies other-pins > .lowest/requirements.txt
	$(BIN)/uv pip compile -q --python .lowest --resolution lowest-direct --all-extras pyproject.toml \
		-o .lowest/requirements.txt
	$(BIN)/uv pip install -q --compile-bytecode --python .lowest -r .lowest/requirements.txt -e .
	@touch $@

$(FILESYSTEM_SERVER):
	npm install --prefix .node --no-save --no-package-lock --ignore-scripts --no-audit --no-fund --loglevel=error \
		@modelcontextprotocol/server-filesystem@$(FILESYSTEM_VERSION)
	@touch $@

$(AXE):
	npm install --prefix .node/axe --no-save --no-package-lock --ignore-scripts --no-audit --no-fund \
		--loglevel=error axe-core@$(AXE_VERSION)
	@touch $@

$(EMULATOR):
	npm install --prefix .node/emulator --no-save --no-package-lock --ignore-scripts --no-audit --no-fund \
		--loglevel=error emulate@$(EMULATOR_VERSION)
	@touch $@

# Of the install scripts, only Claude Code's is needed. It puts this platform's binary in place.
$(CLIENTS):
	rm -f .node/clients/installed-*
	npm install --prefix .node/clients --no-save --no-package-lock --ignore-scripts --no-audit --no-fund \
		--loglevel=error @anthropic-ai/claude-code@$(CLAUDE_VERSION) @openai/codex@$(CODEX_VERSION) \
		@google/gemini-cli@$(GEMINI_VERSION)
	node .node/clients/node_modules/@anthropic-ai/claude-code/install.cjs
	@touch $@
