# `make demo` and `make test` install into .venv by themselves. EXTRAS=dev,cuda or dev,tpu adds an accelerator.
EXTRAS ?= dev
PYTHON ?= $(shell for p in python3 python3.14 python3.13 python3.12; do \
	$$p -c 'import sys; sys.exit(sys.version_info < (3, 12))' 2>/dev/null && echo $$p && break; done)
BIN := .venv/bin
INSTALLED := .venv/installed-$(EXTRAS)

.PHONY: demo test lint install

demo: install
	$(BIN)/python launch.py --config=explore

test: install
	$(BIN)/python -m pytest -q -n 2 --dist=loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(or $(PYTHON),false) -c 'import sys; sys.exit(sys.version_info < (3, 12))' || { \
		echo "sslspec needs Python 3.12 or later. Install it (python.org, 'uv python install 3.12' or 'pyenv install 3.12'), then run make again."; exit 1; }
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e '.[$(EXTRAS)]'
	touch $@
