PYTHON ?= python3
BIN = .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: train test types pytest quick docs notebook speed

train: .venv/has-train
	$(BIN)/solitario-train ppo $(ARGS)

test: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@$(MAKE) --no-print-directory -j 2 types pytest

types: .venv/has-dev
	$(BIN)/mypy

pytest: .venv/has-dev
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

quick: .venv/has-dev
	$(BIN)/pytest -n 2 --dist loadfile -m "not slow" $(ARGS)

docs: .venv/has-docs
	$(BIN)/sphinx-build -q -W --keep-going -E -c docs -d .sphinx_cache . site $(ARGS)

notebook: .venv/has-train .venv/has-notebook
	$(BIN)/jupyter lab --notebook-dir=. notebooks/1_game_and_env.ipynb $(ARGS)

speed: .venv/has-peers
	$(BIN)/python benchmarks/speed.py $(ARGS)

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(None if (3, 11) <= sys.version_info < (3, 15) else "The tested versions need Python 3.11 to 3.14: try make PYTHON=python3.14")'
	$(PYTHON) -m venv .venv

# Installs the extra of that name, at the tested versions.
.venv/has-%: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	@echo "Installing the $* extra into .venv..."
	@$(INSTALL) -e ".[$*]"
	@touch $@
