PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo install test lint docs bench

demo: install  ## Simulate a mission and leave an animation of it in runs/.
	$(BIN)/sapwood sim pick_and_place --video runs/demo.gif

install: $(INSTALLED)
	@sh scripts/system-libraries.sh $(BIN)/python

$(INSTALLED): pyproject.toml requirements-dev.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements-dev.txt -e ".[all]"
	touch $@

test: install lint  ## Run the linters and every test.
	$(BIN)/pytest -q

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install  ## Regenerate the skill reference.
	$(BIN)/sapwood skills --markdown > docs/skills.md
