# `make demo` and `make test` install into .venv by themselves. EXTRAS=dev,cuda or dev,tpu adds an accelerator.
EXTRAS ?= dev
# Not simply python3: array-record, dm-tree and h5py have no build for 3.15 yet.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALLED := .venv/installed-$(EXTRAS)

.PHONY: demo test lint docs speeds install

demo: install
	$(BIN)/python launch.py --config=explore

test: install
	$(BIN)/python -m pytest -q -n 2 --dist=loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Always afresh, since Sphinx does not see that a config has changed.
docs: install
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning --conf-dir docs/site . build/docs
	@echo "Open build/docs/README.html"

# make speeds BAND=FILE CAPTURES=FOLDER PEERS=PYTHON; docs/benchmarks.md says what those are.
speeds: install
	$(BIN)/python -m benchmarks.radio $(BAND) $(CAPTURES)
	$(BIN)/python benchmarks/watch.py rate
	$(BIN)/python -m benchmarks.classify_speed
	$(BIN)/python -m benchmarks.run --peers $(PEERS) --tuned --turns 3 --only resnet --only sgssc_step
	$(BIN)/python -m benchmarks.scale recordings --shares 1

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14))' 2>/dev/null || { \
		echo "sslspec needs Python 3.14. Install it (python.org, 'uv python install 3.14' or 'pyenv install 3.14'), then run make again."; exit 1; }
	$(BIN)/python -c 'import sys, pip; sys.exit(sys.version_info < (3, 14))' 2>/dev/null || $(PYTHON) -m venv --clear .venv
	$(BIN)/pip install -q -c constraints.txt -e '.[$(EXTRAS)]'
	touch $@
