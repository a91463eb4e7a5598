PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
TORCH := .venv/torch
TESTS := $(BIN)/pytest -n auto --dist loadgroup
CHAT ?= HuggingFaceTB/SmolLM2-135M-Instruct
STOP_ID ?= 2
SEEDS ?= 3
LINUX_DOC ?= /usr/share/doc/linux-doc
ROUTE := $(BIN)/python -m scripts.route --seeds $(SEEDS)

.PHONY: bytecode demo test test-all docs lint simulators measure bench benchmark route formal soak
.PHONY: install-check unicode chat route-lanes route-boards measure-training folders mutations spines

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev,plot,routers]'
	touch $@

# Only the slow tests and the measurements of `train --attention` need it.
$(TORCH): $(READY)
	$(BIN)/pip install --quiet torch==2.13.0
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
	@echo "The same vocabulary with --profile steady:"
	@$(BIN)/tokrtl generate build/demo --profile steady -o build/demo-steady
	$(BIN)/tokrtl compare build/demo-steady examples/sample.txt
	@echo "The sample is so short that the pipeline's latency counts. See docs/speed.md."

chat: $(READY) simulators
	$(BIN)/tokrtl generate $(CHAT) --chat --decoder -o build/chat
	cd build/chat && iverilog -o ../chat.vvp -s chat_box_tb -P chat_box_tb.STOP_ID=$(STOP_ID) \
	    -f tokenizer.f ../../examples/chat/*.v
	cd build/chat && vvp -n ../chat.vvp +lines=../../examples/chat/lines.txt

# The tests start Python often, and it may have been told to keep no bytecode.
bytecode: $(READY)
	$(BIN)/python -m compileall -q constraints flow golden hdl scripts sim tests/*.py

test: bytecode simulators
	$(TESTS) -m "not slow" $(PYTEST)

test-all: $(TORCH) bytecode simulators
	$(TESTS) $(PYTEST)

docs: $(READY)
	$(BIN)/python -m scripts.write_docs $(CHECK)

# mypy cannot follow the mapping from folders to packages, so it checks an installed copy.
lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/typed build/lib
	$(BIN)/pip install --quiet --no-deps --target build/typed .
	cd build/typed && ../../$(BIN)/mypy --config-file ../../pyproject.toml tokrtl ../../scripts

measure: $(READY) simulators
	$(BIN)/python -m scripts.measure $(CORPUS) $(CASES) $(PARTS:%=--part %)

measure-training: $(TORCH) simulators
	$(BIN)/python -m scripts.measure.training $(CORPUS) $(LINUX_DOC) $(PARTS:%=--part %)

bench: $(READY) simulators
	$(BIN)/pip install --quiet --editable '.[peers]'
	$(BIN)/python -m scripts.measure.race $(CORPUS) $(LINUX_DOC) $(PARTS:%=--part %)

benchmark: $(READY) simulators
	$(BIN)/python -m scripts.measure.benchmark $(TEXT) $(PARTS:%=--part %) $(AGAINST:%=--against %)

route: $(READY)
	$(ROUTE) $(PARTS)

route-lanes: $(READY)
	$(ROUTE) lanes xilinx

route-boards: $(READY)
	$(ROUTE) boards

formal: $(READY)
	PYTHONPATH=tests $(BIN)/python -m formal.prove $(SUBJECTS)

soak: $(READY) simulators
	PYTHONPATH=tests:. $(BIN)/python -m soak $(SOAK)

folders: $(READY)
	PYTHONPATH=tests:. $(BIN)/python -m random_folders $(FOLDERS)

mutations: $(READY) simulators
	PYTHONPATH=tests:. $(BIN)/python -m mutations $(MUTATIONS)

spines: $(READY)
	PYTHONPATH=tests $(BIN)/python -m spines

install-check: simulators
	sh scripts/install_check.sh

unicode: $(READY)
	$(BIN)/python -m scripts.record_unicode > .venv/unicode.json
	mv .venv/unicode.json golden/unicode.json
	[ -z "$(TOKRTL_TOKENIZERS_1)" ] || $(TOKRTL_TOKENIZERS_1) -m scripts.record_unicode_1 \
	    > golden/unicode_1.json
	[ -z "$(LLAMA_CPP)" ] || $(BIN)/python scripts/record_llama_unicode.py \
	    $(LLAMA_CPP)/src/unicode-data.cpp > golden/llama_unicode.json
