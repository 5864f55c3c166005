PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs

demo: .venv/has-earmark
	$(BIN)/earmark segment examples/demo.ogg

test: .venv/has-test
	$(BIN)/pytest -q

lint: .venv/has-test .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/has-docs
	PATH="$(CURDIR)/$(BIN):$$PATH" mkdocs build --strict

.venv/has-earmark: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/has-%: .venv/has-earmark
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
