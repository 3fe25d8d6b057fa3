# Every target sets up what it needs, in $(VENV). PYTHON chooses the interpreter.
PYTHON ?= python3
VENV ?= .venv
INTEROP := $(VENV)-interop
THREADED := $(VENV)-threads
THREADED_PYTHON ?= python3.14t
PY := $(abspath $(VENV))/bin/python
INSTALL := -m pip install --quiet --disable-pip-version-check
BUILD_INPUTS := pyproject.toml $(shell find tfmsgs -name '*.[ch]')

.PHONY: help run test test-slow test-interop test-threads lint regen check-regen schema conformance fuzz \
	sanitize bench bench-messages bench-files docs dist clean test-windows test-arm test-builds
.NOTPARALLEL:
.PRECIOUS: $(VENV)/.with-%

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-16s%s\n", $$1, $$2 }' Makefile

run: $(VENV)/.installed ## Convert a small autotuning log, and print its failures
	@$(PY) docs/examples/autotuning.py

test: $(VENV)/.with-test ## Run the tests on both codecs; or only TESTS=folders
	@PYTHON=$(PY) bash tests/run.sh $(TESTS)

test-slow: $(VENV)/.with-test ## Run the tests that build packages, download wheels or take long
	$(PY) -m pytest -q -m slow

test-interop: $(INTEROP)/.installed ## Have real TensorFlow, TensorBoard, PyTorch and Dask read our files
	$(INTEROP)/bin/python -m pytest -q tests/interop

test-threads: $(VENV)/.with-regen $(THREADED)/.installed ## Run the runtime's tests, and races, without the GIL
	PYTHON=$(abspath $(THREADED))/bin/python PROTOC_PYTHON=$(PY) bash tests/free_threading/run.sh

test-windows: ## Run the tests on Windows' Python, under Wine (needs Debian and micromamba)
	PYTHON=$(PYTHON) bash tests/platforms/windows.sh

test-arm: ## Run the tests of the C on 64-bit Arm, under qemu (needs Debian and micromamba)
	PYTHON=$(PYTHON) bash tests/platforms/arm.sh

test-builds: ## Compile the C for macOS and musl; check the release workflow and a Linux wheel
	PYTHON=$(PYTHON) bash tests/platforms/compile.sh
	PYTHON=$(PYTHON) bash tests/platforms/wheel.sh

lint: $(VENV)/.with-test ## Run ruff on hand-written code, and mypy --strict on the package
	$(PY) -m ruff check
	$(PY) -m ruff format --check
	$(PY) -m mypy

regen: $(VENV)/.with-regen ## Generate the packages under tfmsgs/ from proto/
	$(PY) -m tfmsgs._codegen

check-regen: $(VENV)/.with-regen ## Fail if the generated packages are stale
	$(PY) -m tfmsgs._codegen --check

schema: $(VENV)/.with-regen ## Merge the pinned releases into proto/; or FROM=release, wheel, descriptor set or tree
	$(PY) -m tfmsgs._codegen.schema $(FROM)

conformance: $(VENV)/.with-regen ## Run Google's conformance suite on both codecs (needs npm)
	PYTHON=$(PY) bash tests/conformance/run.sh

fuzz: $(VENV)/.with-fuzz ## Fuzz the parsers under ASan and UBSan (needs clang)
	PYTHON=$(PY) bash tests/fuzz/run.sh

sanitize: $(VENV)/.with-test ## Run the tests of the C under ASan and UBSan (needs clang)
	PYTHON=$(PY) bash tests/fuzz/sanitize.sh tests/runtime tests/io tests/ext tests/app tests/fuzz tests/free_threading

bench: bench-messages bench-files ## Run every benchmark

bench-messages: $(VENV)/.with-bench $(INTEROP)/.installed ## Time messages beside Google's protobuf
	@TF_CPP_MIN_LOG_LEVEL=2 $(INTEROP)/bin/python -m tests.benchmarks.inputs
	@set -e; for area in messages formats tables command_json_lines imports memory limits; do \
		$(PY) -m tests.benchmarks.$$area; done

bench-files: $(INTEROP)/.installed ## Time files, Serving and the command beside TensorFlow
	@set -e; for area in records datasets runs tensors checkpoints models xla serving \
		command command_statistics command_memory; do \
		TF_CPP_MIN_LOG_LEVEL=2 $(INTEROP)/bin/python -m tests.benchmarks.$$area; done

docs: $(VENV)/.with-docs ## Build the manual in site/
	$(PY) -m mkdocs build --strict

dist: $(VENV)/.with-test ## Build the source distribution and a wheel in dist/
	$(PY) -m build

clean: ## Remove environments, caches and builds
	rm -rf $(VENV) $(INTEROP) $(THREADED) .cache .mypy_cache .pytest_cache .ruff_cache build dist site *.egg-info
	find tfmsgs -name '*.so' -delete

$(VENV)/.installed: $(BUILD_INPUTS)
	test -x $(PY) || $(PYTHON) -m venv $(VENV)
	$(PY) $(INSTALL) -e .
	@touch $@

# The C is built already, and stays where it is.
$(VENV)/.with-%: $(VENV)/.installed
	TFMSGS_CODEC=python $(PY) $(INSTALL) -e '.[$*]'
	@touch $@

# Apart from the rest, which shows that nothing else needs TensorFlow.
$(INTEROP)/.installed: $(BUILD_INPUTS) tests/interop/requirements.txt
	test -x $(INTEROP)/bin/python || $(PYTHON) -m venv $(INTEROP)
	$(INTEROP)/bin/python $(INSTALL) -r tests/interop/requirements.txt -e '.[fs,arrow,plot,grpcio,rest]'
	@# Their own requirements name a second TensorFlow.
	$(INTEROP)/bin/python $(INSTALL) --no-deps tensorflow-serving-api==2.21.0 tf_keras==2.22.0
	@touch $@

$(THREADED)/.installed: $(BUILD_INPUTS) tests/free_threading/requirements.txt
	test -x $(THREADED)/bin/python || $(THREADED_PYTHON) -m venv $(THREADED)
	$(THREADED)/bin/python $(INSTALL) -r tests/free_threading/requirements.txt -e .
	@touch $@
