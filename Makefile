# Every target sets up .venv first, if need be. Inside the conda environment of environment.yml,
# that environment is used as it is.

# chipwhisperer needs numpy 1.26, which has no build for later Pythons.
SUITABLE := import sys; sys.exit(sys.version_info[:2] not in [(3, 11), (3, 12)])
PYTHON ?= $(shell for p in python3 python3.12 python3.11 python; do \
	$$p -c '$(SUITABLE)' 2>/dev/null && echo $$p && break; done)

ENV := $(if $(wildcard $(CONDA_PREFIX)/bin/maskbook),$(CONDA_PREFIX),.venv)
# In the checkout, because the kernels that they vouch for are built there.
BUILT := build/kernels-$(notdir $(ENV))
FOR_READERS := build/reader-$(notdir $(ENV))
FOR_DEVELOPERS := build/developer-$(notdir $(ENV))
KERNELS := $(shell find mask_kernels firmware/schemes -name '*.pyx' -o -name '*.pxi' -o -name '*.h') \
	$(wildcard firmware/schemes/*.c)

# Tests and chapters already run on every core, where the threads of BLAS would only spin.
ONE_THREAD := OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1
PYTEST := $(ONE_THREAD) $(ENV)/bin/python -m pytest -n auto --maxprocesses 4 --dist worksteal

.PHONY: lab test test-book test-pages book bench lint env reader-env

lab: reader-env
	$(ENV)/bin/maskbook lab lab $(ARGS)

test: env
	$(PYTEST) -m 'not book' $(ARGS)

test-book: env
	$(PYTEST) -m book $(ARGS)

test-pages: book
	$(PYTEST) tests/book/built_pages.py $(ARGS)

book: env
	$(ONE_THREAD) $(ENV)/bin/jupyter-book build --all --warningiserror --keep-going book

bench: env
	for benchmark in benchmarks/bench_*.py; do $(ENV)/bin/python $$benchmark || exit; done

# The chapters' cells are linted as notebooks, where imports come late and a bare name shows itself.
lint: env
	$(ENV)/bin/ruff check .
	$(ENV)/bin/ruff format --check .
	$(ENV)/bin/maskbook lab --copy-only build/notebooks
	$(ENV)/bin/ruff check --ignore E402,B018,B905 build/notebooks
	$(ENV)/bin/lint-imports
	$(ENV)/bin/mypy

# One pip compiles the kernels while another downloads what they will run beside.
reader-env:
	@$(MAKE) --silent --no-print-directory --jobs 2 $(BUILT) $(FOR_READERS)

env:
	@$(MAKE) --silent --no-print-directory --jobs 2 $(BUILT) $(FOR_DEVELOPERS)

# Most of what is installed is never imported, and compiling it all would take a minute. The rest
# is compiled on its first import, and must be kept.
unexport PYTHONDONTWRITEBYTECODE
INSTALL := $(ENV)/bin/python -m pip install --no-compile

$(BUILT): $(ENV)/bin/pip pyproject.toml setup.py $(KERNELS)
	echo 'Compiling the kernels.'
	$(INSTALL) --quiet --no-deps --editable .
	mkdir -p build
	touch $@

# pip cannot be asked for a project's requirements without the project. "numpy<2" comes first to
# save it from trying later ones, before it learns that chipwhisperer refuses them.
REQUIREMENTS := import sys, tomllib; \
	project = tomllib.load(open("pyproject.toml", "rb"))["project"]; \
	extras = [project["optional-dependencies"][name] for name in sys.argv[1:]]; \
	print("numpy<2", *sum(extras, project["dependencies"]), sep="\n")

$(FOR_READERS): EXTRAS := board
$(FOR_DEVELOPERS): EXTRAS := board book course dev hub slides
$(FOR_READERS) $(FOR_DEVELOPERS): $(ENV)/bin/pip pyproject.toml
	mkdir -p build
	$(ENV)/bin/python -c '$(REQUIREMENTS)' $(EXTRAS) >$@.txt
	$(INSTALL) --requirement $@.txt
	touch $@ $(FOR_READERS)

.venv/bin/pip:
	@test -n '$(PYTHON)' || { echo 'Found no Python 3.11 or 3.12. Install one, name it with' \
		'"make PYTHON=/path/to/python", or use environment.yml.' >&2; exit 1; }
	$(PYTHON) -m venv .venv
