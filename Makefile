PYTHON ?= python3
BIN := .venv/bin
export PATH := $(abspath $(BIN)):$(PATH)
export DVC_NO_ANALYTICS := 1

.PHONY: repro experiments coseg test test-cluster lint bench

repro: .venv/installed
	$(BIN)/python -m pipelines.profiles $(PROFILE)
	$(BIN)/dvc repro

experiments coseg: .venv/installed
	$(BIN)/python -m pipelines.profiles $(PROFILE)
	$(BIN)/dvc repro pipelines/$@/dvc.yaml

test: .venv/installed
	$(BIN)/pytest --ignore tests/cluster

test-cluster: .venv/installed
	$(BIN)/pytest tests/cluster

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/installed
	$(BIN)/python -m benchmarks

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable ".[dev]"
	touch $@
