PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
CORE := build/gpt2

.PHONY: demo test lint simulators measure benchmark route install-check unicode

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

simulators:
	@sh scripts/install_simulators.sh

demo: $(READY)
	@sh scripts/install_simulators.sh || echo "Going on without them."
	@$(BIN)/tokrtl generate openai-community/gpt2 -o build/demo || { \
	    echo "GPT-2 cannot be had, so this demo uses the project's own small vocabulary."; \
	    $(BIN)/tokrtl generate examples/small-bpe.json -o build/demo; }
	$(BIN)/tokrtl encode build/demo --text "Hello, world"
	$(BIN)/tokrtl compare build/demo examples/sample.txt

test: $(READY) simulators
	$(BIN)/pytest -n auto --dist loadgroup $(PYTEST)

# mypy cannot follow the mapping from folders to packages, so it checks an installed copy.
lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/typed build/lib
	$(BIN)/pip install --quiet --no-deps --target build/typed .
	cd build/typed && ../../$(BIN)/mypy --config-file ../../pyproject.toml tokrtl ../../scripts

measure: $(READY) simulators
	$(BIN)/python scripts/measure.py $(CORPUS) $(CASES)

benchmark: $(READY)
	$(BIN)/python scripts/benchmark.py

route: $(READY)
	$(BIN)/tokrtl generate openai-community/gpt2 -o $(CORE)
	$(BIN)/tokrtl synth $(CORE) --target ecp5-85f

install-check: simulators
	sh scripts/install_check.sh

unicode: $(READY)
	$(BIN)/python scripts/record_unicode.py > golden/unicode.json
