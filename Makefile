PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-real lint bench validate install

demo: .venv/installed
	$(BIN)/hpccost demo

install: .venv/installed

test: .venv/installed-dev
	$(BIN)/pytest -q -m "not real" -n auto --maxprocesses 4 --dist worksteal

test-real: .venv/installed-dev
	$(BIN)/pytest -q -m real

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

validate: .venv/installed
	$(BIN)/python -m benchmarks.validate $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[test,lint]"
	touch $@ .venv/installed
