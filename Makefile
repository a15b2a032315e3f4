PYTHON ?= python3
BIN := .venv/bin

ifneq ($(wildcard ../shared/data),)
export RTLS_DATA ?= ../shared/data
endif

.PHONY: report test lint lab api bench

report: .venv/has-core  ## STUDY=demo or STUDY=my.yaml builds another
	$(BIN)/rtls report $(STUDY)

test: .venv/has-test
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --dist loadfile

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

lab: .venv/has-lab
	RTLS_DATA="$(abspath $(RTLS_DATA))" PATH="$(CURDIR)/$(BIN):$$PATH" jupyter lab notebooks

api: .venv/has-core
	$(BIN)/python tests/api_page.py

bench: .venv/has-bench  ## ONLY="dense reading" runs some of them
	PYTHONPATH=tests $(BIN)/python tests/benchmarks/run.py $(ONLY)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".$(if $(filter core,$*),,[$*])"
	touch $@
