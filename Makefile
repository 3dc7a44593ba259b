# docs/contributing/README.md says what each target needs and how long it takes.

# The distribution's build is a fifth faster than one from pyenv, and the tests spend most of their time in Python.
PYTHON ?= /usr/bin/python3
BIN := .venv/bin
BENCHMARKS := $(basename $(notdir $(wildcard benchmarks/[!_]*.py)))

export PATH := $(CURDIR)/$(BIN):$(PATH):/usr/sbin
export DO_NOT_TRACK := 1
# Or every Ansible worker compiles the plugins again.
unexport PYTHONDONTWRITEBYTECODE
MAKEFLAGS += --no-print-directory

.PHONY: help setup packages demo down lint check builds test test-all scenario bench dist reference

help: ## Show this list
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-10s %s\n", $$1, $$2}' Makefile

setup: packages .venv/installed ## Install the Debian packages and the Python tools

packages:
	@.ci/install-packages apt-packages.txt

.venv/installed: requirements-dev.txt | packages
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement $<
	@touch $@

demo: setup ## Deploy real vLLM behind nginx in the lab, and ask it a question
	lab/ctl up spark1 edge1
	lab/play site.yml
	@lab/client python3 - < lab/files/ask.py

down: .venv/installed ## Remove the lab and end what it started
	lab/ctl down

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p ansible_collections.sparkedge.inference.plugins -p sparkedge_cli -p benchmarks -p lab -p tools
	$(BIN)/ansible-lint --offline --profile production

check: lint ## Linters, types, unit tests and the simulation
	$(BIN)/pytest tests/unit tests/simulation

builds: setup
	lab/ctl build

test: export LAB_CORE_ONLY := 1
test: SELECTION := not slow
test: test-all ## Linters, types, the core of the scenarios, and all other tests but the slow ones

test-all: setup ## The same with every test
	@$(MAKE) --jobs=2 lint builds
	@$(BIN)/pytest --numprocesses=3 --dist=loadgroup -m "$(SELECTION)" tests; status=$$?; lab/ctl down >/dev/null 2>&1; exit $$status

scenario: setup ## One molecule scenario: NAME=default
	$(BIN)/molecule test --scenario-name $(or $(NAME),default)

bench: setup ## Every published figure beside its peer or baseline
	@status=0; for name in $(BENCHMARKS); do \
		echo "== $$name"; PYTHONPATH=collections $(BIN)/python -m benchmarks.$$name || status=1; \
	done; exit $$status

dist: ## Build the last commit's tarball and wheel into dist/
	@copy=$$(mktemp -d) && trap 'rm -r "$$copy"' EXIT && git archive HEAD | tar -x -C "$$copy" && \
		ansible-galaxy collection build --force --output-path dist "$$copy" && \
		cd "$$copy" && python -m hatchling build --target=wheel --directory="$(CURDIR)/dist"

reference: .venv/installed ## Write docs/reference.md from the specs
	PYTHONPATH=collections $(BIN)/python -m tools.reference
