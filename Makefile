# Needs only Python and make: uv is installed into .tools, and finds the Python of .python-version.
UV := .tools/bin/uv
BIN := .venv/bin
SYNC := $(UV) sync --quiet --locked --inexact --compile-bytecode

.PHONY: demo test test-all lab lint notebooks package versions bench limits calibrate

demo: $(UV)
	$(SYNC)
	$(BIN)/tszoo

test: $(UV)
	$(SYNC) --group test
	$(BIN)/pytest -n 2 --dist loadfile -m "not slow"

test-all: $(UV)
	$(SYNC) --group test
	$(BIN)/pytest -n 2 --dist worksteal

lab: $(UV)
	$(SYNC) --group lab
	$(BIN)/jupyter lab notebooks

lint: $(UV)
	$(SYNC) --group lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Reruns every notebook. ARGS=--write keeps the new outputs.
notebooks: $(UV)
	$(SYNC) --group test
	$(BIN)/python notebooks/run.py $(ARGS)

# Installs the wheel and the git repository elsewhere, by pip and by uv, and runs each.
package: $(UV)
	$(SYNC)
	bash .ci/package

# Runs the README's example on the lowest declared versions, and on the newest.
versions: $(UV)
	bash .ci/versions

bench: $(UV)
	$(SYNC) --group bench
	$(BIN)/python -m benchmarks $(ARGS)

# Runs input just inside each size limit under a cap on memory.
limits: $(UV)
	$(SYNC)
	$(BIN)/python -m benchmarks.limits

calibrate: $(UV)
	$(SYNC) --group calibrate
	$(BIN)/python -m calibration $(ARGS)

$(UV):
	python3 -m venv .tools
	.tools/bin/pip install --quiet uv
