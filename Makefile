ON_WINDOWS := $(filter Windows_NT,$(OS))
PYTHON ?= $(if $(ON_WINDOWS),python,python3)
VENV ?= .venv
BIN := $(VENV)/$(if $(ON_WINDOWS),Scripts,bin)

.PHONY: demo test lint install learn2learn

demo: install
	$(BIN)/tpn-train --way 5 --shot 5
	$(BIN)/tpn-eval --episodes 600

test: export OMP_NUM_THREADS = 1
test: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Its release ships C files that Python 3.11 cannot compile, so they are made again.
learn2learn: $(VENV)/learn2learn

$(VENV)/learn2learn: $(VENV)/installed
	$(BIN)/python -m pip install cython setuptools wheel gym requests pandas torchvision
	mkdir -p build
	$(BIN)/python -m pip download learn2learn==0.2.0 --no-deps --no-binary learn2learn --no-build-isolation --dest build
	tar -xzf build/learn2learn-0.2.0.tar.gz -C build
	$(BIN)/cythonize -f -3 build/learn2learn-0.2.0/learn2learn/data/*.pyx
	$(BIN)/python -m pip install --no-deps --no-build-isolation build/learn2learn-0.2.0/
	touch $@

install: $(VENV)/installed

$(VENV)/installed: setup.cfg
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --editable ".[dev]"
	touch $@
