PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint

demo: .venv/.installed
	$(BIN)/adpipe demo

test: .venv/.installed-all
	$(BIN)/python -m tests.set_up
	$(TEST_WRAPPER) $(BIN)/pytest $(PYTEST_ARGS)

lint: .venv/.installed-all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/.installed-all: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev,ocr,decord]'
	touch $@ .venv/.installed
