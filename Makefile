PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install demo test test-all lint

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[cluster,crawl,serve,trade,dev]'
	$(BIN)/python -m compileall -q hojae  # as pip does for a wheel
	touch $@

demo: install
	$(BIN)/hojae demo

test: install
	$(BIN)/pytest -m 'not slow'

test-all: test
	$(BIN)/pytest -m slow

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
