# Each target sets up .venv by itself.
PYTHON ?= python3
# Set it to take torch from there first, such as its much smaller build for the CPU.
TORCH_INDEX ?=
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --constraint constraints.txt
RECENT := import sys; sys.exit(sys.version_info < (3, 11))
NOT_TOO_NEW := import sys; sys.exit(sys.version_info >= (3, 15))
PRESETS := classic-duel classic-4p draw-2p draw-3p draw-4p block-2p block-3p block-4p partners \
           fives-2p fives-3p fives-4p fives-partners cuban

.PHONY: train play test test-slow lint docs dist bench bench-training bench-analyst weights test-installs

train: .venv/.train
	$(BIN)/dominoes-rl train
	$(BIN)/dominoes-rl evaluate "$$(ls -td runs/classic-duel* | head -n 1)" --matches 20000

play: .venv/.table
	$(BIN)/dominoes-rl play

test: lint
	$(BIN)/pytest -n 2 --dist worksteal -q -m "not slow"

test-slow: .venv/.dev
	$(BIN)/pytest -n 2 --dist worksteal -q -m slow

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/check-jsonschema --builtin-schema citation-file-format CITATION.cff
	$(BIN)/check-jsonschema --builtin-schema github-workflows .github/workflows/*.yml

docs: .venv/.dev
	$(BIN)/mkdocs build

dist: .venv/.dev
	rm -rf dist
	$(BIN)/python -m build --no-isolation
	$(BIN)/twine check --strict dist/*

bench: .venv/.bench
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.speed

bench-training: .venv/.dev
	$(BIN)/python -m benchmarks.learning

bench-analyst: .venv/.dev
	$(BIN)/python -m benchmarks.analyst

row-%: .venv/.dev
	$(BIN)/python -m benchmarks.rows $*

# A shipped version never changes, so these go to runs/weights. Copy them into a new version's folder.
weights: $(PRESETS:%=weights-%)

weights-classic-duel: MORE := --steps 18e6 --set 'opponents={master=2,self=1,past=1}'
weights-classic-4p: MORE := --steps 14e6
weights-block-2p: MORE := --steps 8e6 --set 'opponents={master=1,self=2,past=2}'
weights-partners: MORE := --steps 3e6
# These start from a preset that comes earlier in the list.
weights-draw-2p: MORE := --set start_from=runs/weights/classic-duel
weights-draw-4p weights-block-4p: MORE := --set start_from=runs/weights/classic-4p
weights-cuban: MORE := --steps 4e6 --set start_from=runs/weights/partners
weights-%: .venv/.train
	$(BIN)/dominoes-rl train $(or $(wildcard configs/weights/$*.toml),strong --rules $*) $(MORE) --out runs/weights/$*
	cp "$$(ls runs/weights/$*/checkpoints/* | tail -n 1)" runs/weights/$*.safetensors

test-installs: .venv/.dev
	$(BIN)/python -m tests.installs.matrix

# A failed attempt leaves a .venv that looks whole, so this stamp says when one really is.
.venv/.made:
	@if ! $(BIN)/python -c 'import pip; $(RECENT)' 2>/dev/null || ! $(BIN)/python -c '$(NOT_TOO_NEW)'; then \
	  $(PYTHON) -c '$(RECENT)' || { \
	    echo "This needs Python 3.11 or later. Name one, as in: make PYTHON=python3.12" >&2; exit 1; }; \
	  $(PYTHON) -c '$(NOT_TOO_NEW)' || { \
	    echo "PettingZoo refuses Python 3.15 and later. Name an older one, as in: make PYTHON=python3.14" >&2; exit 1; }; \
	  $(PYTHON) -m venv --clear .venv || { \
	    echo "Making .venv failed. On Debian or Ubuntu, install python3-venv and try again." >&2; exit 1; }; \
	fi
	@touch $@

.venv/.train .venv/.table .venv/.dev .venv/.bench: .venv/.%: pyproject.toml constraints.txt | .venv/.made
	@echo "Installing into .venv. With torch this can be gigabytes; the README has a smaller way."
	$(if $(and $(TORCH_INDEX),$(filter-out table,$*)),$(PIP) --index-url '$(TORCH_INDEX)' torch)
	$(PIP) --editable '.[$*]'
	@touch $@
