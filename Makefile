# Each target creates .venv and installs what it needs, at the versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: book test lab lint check-site check-routes release-check constraints clean
.PRECIOUS: .venv/has-%

book: .venv/has-book  # such as: make book OPTIONS="--strict --full"
	$(BIN)/tddl-nb build $(OPTIONS)

test: .venv/has-test
	$(BIN)/python -m pytest

lab: .venv/has-lab
	$(BIN)/tddl-nb lab

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

check-site: .venv/has-dev  # after make book; needs chromium on the PATH
	$(BIN)/python -m pytest tests/book -m site

check-routes: .venv/has-dev
	$(BIN)/python -m pytest tests/book -m routes

release-check: .venv/has-dev
	TDDL_NB_WHOLE_BOOK=1 $(BIN)/python -m pytest tests/book -m routes

constraints: .venv/has-dev
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --upgrade --python-version 3.15 \
		--no-header --no-annotate --quiet --output-file constraints.txt

clean:
	rm -rf _build dist

.venv/has-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable ".[$*]"
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv
