# Each target installs into .venv only what it needs. PYTHON must be 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile --constraint constraints.txt
# pip would spend most of its time on bytecode, using one core and compiling the packages' own tests too.
BYTECODE := $(BIN)/python -W ignore -m compileall -qq -j 0 -x '/site-packages/.*/tests/' .venv/lib svmlab || true
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal
# The linters use one core. The other compiles the solvers, which each of pytest's workers would do again.
LINT_AND_COMPILE = $(BIN)/python -m svmlab.publish.warm_up & $(MAKE) lint && wait

.PHONY: book quick full record lab test test-quick lint clean

# The check needs the solvers, so they are compiled while Sphinx makes the pages.
book: .venv/pages
	@$(BIN)/python -m svmlab.publish.warm_up & $(BIN)/svmlab book --profile recorded && \
		echo "The book is ready. Next, this machine compiles the solvers and recomputes some of its verdicts." && wait
	$(BIN)/svmlab verify

quick: .venv/pages
	$(BIN)/svmlab book

full: .venv/pages .venv/intelex
	$(BIN)/svmlab book --profile full --out _build/full

# `make record PAGES="bound speed"` names the pages, and PAGES=--all takes every one.
record: .venv/pages .venv/intelex
	$(BIN)/svmlab record --out _build/full $(PAGES)

lab: .venv/lab
	$(BIN)/jupyter lab notebooks

# The site's tests go last and apart, so that nothing else runs while they build the speed chapter.
test: .venv/test
	$(LINT_AND_COMPILE)
	$(PYTEST) --ignore tests/publish/test_site.py
	$(PYTEST) tests/publish/test_site.py

test-quick: .venv/test
	$(LINT_AND_COMPILE)
	$(PYTEST) -m "not book"

lint: .venv/test node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	npm run --silent lint

clean:
	rm -rf _build

.venv/pages: EXTRAS := pages
.venv/lab: EXTRAS := book
.venv/test: EXTRAS := pages,cluster,test
.venv/pages .venv/lab .venv/test: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing svmlab[$(EXTRAS)] into .venv, which takes a minute or two."
	$(INSTALL) --editable '.[$(EXTRAS)]'
	@$(BYTECODE)
	@touch $@ .venv/pages

.venv/intelex: pyproject.toml constraints.txt | .venv/pages
	$(INSTALL) --editable '.[intelex]' || echo "No scikit-learn-intelex for this platform: the speed chapter will leave it out."
	$(INSTALL) --editable '.[shap]' || echo "No shap for this platform: the speed chapter will leave it out."
	@$(BYTECODE)
	@touch $@

# Node checks the JavaScript. Nothing else needs it.
node_modules: package.json package-lock.json
	npm ci --no-audit --no-fund
	@touch $@

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "svmlab needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
