# `make demo` and `make test` install what they need into .venv and .tools, and nothing outside this folder.

BIN := .venv/bin
INSTALLED := .venv/.installed
export PATH := $(CURDIR)/$(BIN):$(CURDIR)/.tools/bin:$(PATH)

.PHONY: demo test lint setup tools references benchmark clean

demo: setup
	$(BIN)/python examples/demo.py

test: lint tools
	$(BIN)/lit --succinct --verbose lit_tests
	$(BIN)/pytest --numprocesses auto

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

references: $(INSTALLED)
	$(BIN)/python scripts/references.py

benchmark: setup
	$(BIN)/python benchmarks/passes.py
	$(BIN)/python benchmarks/large_models.py

setup: $(INSTALLED) tools

tools:
	@scripts/install-tools.sh

$(INSTALLED): pyproject.toml
	@scripts/make-venv.sh
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@

clean:
	rm -rf .venv .tools build .mypy_cache .ruff_cache .pytest_cache
