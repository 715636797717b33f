PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -q -n 2 --dist loadfile --no-loadscope-reorder
SOURCES := cli core drivers missions monitor perception runtime skills training trees

.PHONY: demo test lint simulated-tests docs bench eval

demo: .venv/.core  ## Simulate a mission, and leave an animation of it in runs/.
	$(BIN)/sapwood sim hang_mug --video runs/demo.gif

test: .venv/.development  ## Run the linters and every test.
	$(MAKE) --no-print-directory -j 2 lint simulated-tests
	$(PYTEST) -m real_time

simulated-tests: .venv/.development
	OMP_NUM_THREADS=1 $(PYTEST) -m "not real_time"

lint: .venv/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.core  ## Regenerate the skill reference.
	$(BIN)/sapwood skills --markdown > docs/skills.md

bench eval: .venv/.development  ## Remake docs/figures.md, or its SECTION="a b". QUICK=1 is a short trial.
	$(BIN)/python scripts/figures.py $@ $(SECTION) $(if $(QUICK),--quick)

# The demo needs no extras, so it does not wait for torch or the robots' libraries.
.venv/.core: pyproject.toml requirements-dev.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	sh scripts/system-libraries.sh $(BIN)/python
	$(BIN)/pip install --quiet -c requirements-dev.txt -e .
	$(BIN)/python -m compileall -q $(SOURCES)
	touch $@

.venv/.development: .venv/.core
	$(BIN)/pip install --quiet -r requirements-dev.txt
	sh scripts/browser.sh
	touch $@
