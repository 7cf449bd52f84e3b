PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
INSTALLED := .venv/installed
PACKAGES := pipelines preprocessing models tracking
# For `bench`. Any environment that has the peers' requirements will do.
PEERS ?= .peers
LENGTH ?= short
TABLE ?= build/bench.md

export MLFLOW_DISABLE_TELEMETRY := true

.PHONY: setup demo ui lint test bench

setup: $(INSTALLED)

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install --quiet --disable-pip-version-check --editable ".[dev]"
	touch $@

demo: setup
	PATH="$(BIN):$$PATH" mlflow run . --env-manager local -P variant=rgb_lbp

ui: setup
	"$(BIN)/segbench" ui

# mypy needs the packages inside `segbench`, where a wheel has them.
lint: setup
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	rm -rf build/types && mkdir -p build/types/segbench
	cd build/types/segbench && ln -s ../../../segbench/*.py $(addprefix ../../../,$(PACKAGES)) .
	cd build/types && "$(BIN)/mypy" --config-file ../../pyproject.toml --cache-dir ../mypy -p segbench

test: lint
	"$(BIN)/pytest" --numprocesses 2 --dist loadfile

.peers: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv $@
	$@/bin/python -m pip install --quiet --disable-pip-version-check --requirement $< \
		|| { rm -rf $@; false; }
	touch $@

ifeq ($(MAKECMDGOALS)$(DATA),bench)
$(error Name the folder that holds camvid, msrc and aerial: make bench DATA=folder)
endif

bench: setup $(PEERS)
	"$(BIN)/python" -m benchmarks "$(DATA)" --peers "$(PEERS)" --length $(LENGTH) --out "$(TABLE)" \
		--parts $(PARTS)
