#!/bin/sh
# Installs the last commit outside the checkout, from a wheel and from a git URL, and runs the
# commands of each on GPT-2. Place and route makes this take a quarter of an hour.
set -eu
checkout=$(pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
git clone --quiet "$checkout" clone
cp clone/examples/sample.txt .
python3 -m pip wheel --quiet --no-deps --wheel-dir wheels ./clone
rm -rf clone
for requirement in wheels/*.whl "git+file://$checkout"; do
    echo "== $requirement"
    python3 -m venv --clear venv
    venv/bin/pip install --quiet "$requirement"
    venv/bin/tokrtl generate openai-community/gpt2 -o build/gpt2
    venv/bin/tokrtl encode build/gpt2 --text "Hello, world"
    venv/bin/tokrtl compare build/gpt2 sample.txt
    venv/bin/tokrtl sim build/gpt2
    venv/bin/tokrtl synth build/gpt2 --target ecp5-85f
    venv/bin/tokrtl stalls build/gpt2 sample.txt
    venv/bin/tokrtl generate build/gpt2 -o build/axi --tables axi --registers --in-band --decoder
    venv/bin/tokrtl image build/axi openai-community/gpt2
    venv/bin/tokrtl compare build/axi sample.txt --image gpt2.img
done
