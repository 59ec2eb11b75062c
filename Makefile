PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check torch==2.13.0

.PHONY: demo test lint cards

demo: .venv/installed
	$(BIN)/python examples/demo.py

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist worksteal --quiet

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Compile every kernel for eight cards, with the oldest Triton that we admit and the newest.
cards: .venv/installed-dev
	$(BIN)/pip install --quiet --no-deps --upgrade --target .venv/triton-oldest triton==3.6.0
	$(BIN)/pip install --quiet --no-deps --upgrade --target .venv/triton-newest triton
	TRITON_CACHE_DIR=$(CURDIR)/.venv/triton-cache $(BIN)/python tests/compile_cards.py \
		.venv/triton-oldest .venv/triton-newest

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(PIP) --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(PIP) triton==3.7.1 --editable ".[dev]"
	touch $@ .venv/installed
