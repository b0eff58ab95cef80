# Each command sets up what it needs, in .venv and .tools. See docs/install.md.

PYTHON ?= python3
PCDIST_PORT ?= 8000

BIN := .venv/bin
# uv is much quicker, where there is one. The lock files list every dependency, so there is nothing to resolve.
UV := $(shell command -v uv)
INSTALLER := $(if $(UV),uv pip install --python .venv,$(BIN)/pip install --disable-pip-version-check --no-compile --quiet)
INSTALL := $(INSTALLER) --quiet --no-deps
WHEELS := --only-binary :all: --requirement
LOCK := $(if $(UV),uv,$(BIN)/uv) pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-header --no-annotate
BESIDES_RUN := --constraint requirements/run.txt $$(sed 's/==.*//; s/^/--no-emit-package=/' requirements/run.txt)
# Later releases bring Qt, JAX and MLflow with them.
LIGHT_PM := probabilistic-model==7.1.1 random-events==4.1.2
# A first comparison's kernels need none of these, and so compile while they are installed.
LARGE := plotly|polars|scikit-learn
FIRST_KERNELS := from pcdist_worker.compiling import warm_kernels; warm_kernels()
EXAMPLES := $(CURDIR)/pcdist/examples

export PATH := $(PATH):$(CURDIR)/$(BIN)
# No bytecode is compiled on installing, so Python must keep what it compiles.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help run test lint benchmarks generated lock clean redis
.NOTPARALLEL:

help:
	@sed -n 's/^\([a-z]*\):.*## /make \1|/p' Makefile | awk -F '|' '{ printf "%-17s%s\n", $$1, $$2 }'

run: | $(BIN)/pip ## Start the service
	@$(MAKE) --silent redis & $(MAKE) --silent .venv/.run && wait $$!
	@printf '\nIn another terminal, compare two example circuits:\n\n'
	@printf "  curl -H 'Prefer: wait=60' -F 'p=@%s' -F 'q=@%s' http://127.0.0.1:%s/v1/compare\n\n" \
		"$(EXAMPLES)/robot_before.json" "$(EXAMPLES)/robot_after.json" "$(PCDIST_PORT)"
	@exec $(BIN)/pcdist serve --port $(PCDIST_PORT)

test: .venv/.dev redis .venv/.kernels ## Run the tests; ARGS goes to pytest
	$(BIN)/pytest -n 2 --dist loadgroup -m 'not slow' $(ARGS)

lint: .venv/.dev ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/.dev redis .venv/.kernels ## Measure speed and memory; ARGS goes to the benchmarks
	$(BIN)/python -m benchmarks $(ARGS)

generated: .venv/.run ## Rewrite pcdist/keywords.py and openapi/openapi.json from the models
	$(BIN)/python scripts/write_keywords.py > .venv/keywords.py
	mv .venv/keywords.py pcdist/keywords.py
	$(BIN)/pcdist openapi > .venv/openapi.json
	mv .venv/openapi.json openapi/openapi.json

lock: | $(BIN)/pip ## Rewrite the lock files from pyproject.toml; ARGS=--upgrade moves the pins
	$(if $(UV),,$(INSTALL) uv)
	$(LOCK) --output-file requirements/run.txt $(ARGS)
	printf '%s\n' $(LIGHT_PM) | $(LOCK) --output-file requirements/pm.txt --extra pm --override - $(BESIDES_RUN) $(ARGS)
	$(LOCK) --output-file requirements/dev.txt --extra test --extra lint $(BESIDES_RUN) $(ARGS)

clean: ## Remove the environment, tools and caches, but not the service's data
	rm -rf .venv .tools dist .hypothesis .schemathesis .import_linter_cache .mypy_cache .pytest_cache .ruff_cache
	find . -name __pycache__ -prune -exec rm -rf {} +

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2> /dev/null || { \
		echo "pcdist needs Python 3.11 or newer, but $(PYTHON) is: $$($(PYTHON) --version 2>&1)." \
			"Name another one: make $(MAKECMDGOALS) PYTHON=python3.12" >&2; exit 1; }
	@echo "Making the environment .venv"
	@$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml requirements/run.txt requirements/pm.txt | $(BIN)/pip
	@echo "Installing the dependencies into .venv"
	@grep -vE '^($(LARGE))' requirements/run.txt > .venv/first.txt && $(INSTALL) $(WHEELS) .venv/first.txt
	@PYTHONPATH=worker $(BIN)/python -c '$(FIRST_KERNELS)' > .venv/kernels.log 2>&1 &
	@$(INSTALL) $(WHEELS) requirements/run.txt
	@$(INSTALL) --editable .
	@$(INSTALL) $(WHEELS) requirements/pm.txt 2> .venv/pm.log || \
		echo "Note: going on without the pm extra, which has wheels for few platforms (see .venv/pm.log)." \
			"Files saved by probabilistic-model are read all the same."
	@touch $@

.venv/.dev: requirements/dev.txt .venv/.run
	@echo "Installing the test and lint tools into .venv"
	@$(INSTALL) $(WHEELS) requirements/dev.txt
	@touch $@

.venv/.kernels: .venv/.run $(shell find pcdist worker -name '*.py')
	@echo "Compiling the kernels"
	@$(BIN)/pcdist warm
	@touch $@

redis: | $(BIN)/pip
	@{ command -v redis-server && command -v redis-cli; } > /dev/null || sh scripts/get-redis.sh .tools $(BIN)
