PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint install setup lock

run: install
	$(BIN)/streamlit run app.py

test: setup
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadgroup --no-loadscope-reorder

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	npx --yes @biomejs/biome@2.3.8 ci .
	npx --yes --package typescript@7.1.2 tsc
	$(BIN)/lint-imports
	$(BIN)/mypy

install:
	@$(PYTHON) tools/install.py $(PIP_FLAGS)

setup:
	@$(PYTHON) tools/install.py --dev $(PIP_FLAGS)

# The versions in .venv, as constraints for pip. Without "+cpu", any build of torch meets them.
lock:
	$(BIN)/python -m pip list --disable-pip-version-check --format=freeze --exclude-editable --exclude pip --exclude wsl-viz \
		| sed 's/+.*//' > requirements.lock
