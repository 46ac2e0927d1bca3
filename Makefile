# Each target sets up what it needs, in .venv.
PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
RELEASE := aa3a2a4

.PHONY: run test bench test-wheel lint install format pins ship reader

## Run the training DAG, then the scoring DAG, and show the verdicts.
run: $(INSTALLED)
	$(BIN)/dertrust run

## Lint, type-check and test.
test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

## Time every interface and measure accuracy. For a part: make bench ARGS='speed --scale 0.1'
bench: $(INSTALLED)
	$(BIN)/python -m benchmarks $(ARGS)

## Build the wheel, install it in a fresh environment, and use it there.
test-wheel: $(INSTALLED)
	$(BIN)/pytest -m wheel tests/test_wheel.py

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

## Only set up. The command is then .venv/bin/dertrust.
install: $(INSTALLED)

format: $(INSTALLED)
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

## Replace the bundle in the package with the champion, or with MODEL=REF, if that is better.
ship: $(INSTALLED)
	$(BIN)/python -m dertrust.platform.stages ship $(MODEL)

## Train the package's reader again, from that of release 0.1.0.
reader: $(INSTALLED)
	mkdir -p workspace/release
	git archive $(RELEASE):dertrust/shipped | tar -x -C workspace/release
	$(BIN)/python -m dertrust.platform.stages ship_reader dertrust/shipped workspace/release

## Pin the newest releases that pyproject.toml allows. PyTorch chooses its own CUDA libraries.
pins:
	$(PYTHON) -m venv --clear workspace/pins
	workspace/pins/bin/pip install --quiet uv
	workspace/pins/bin/uv pip compile --quiet --no-header --no-annotate --extra dev pyproject.toml \
		--output-file workspace/pins/all.txt
	grep -vE '^(nvidia-|cuda-|triton)' workspace/pins/all.txt > constraints.txt
	rm -r workspace/pins

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 14) or sys.exit("dertrust needs Python 3.14; name it, as in: make PYTHON=python3.14")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@echo "Installing into .venv. The first time, this takes a few minutes."
	$(BIN)/pip install -qq --constraint constraints.txt --editable '.[dev]'
	$(BIN)/python -m compileall -q dertrust
	touch $@
