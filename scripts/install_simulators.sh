#!/bin/sh
# Installs Icarus, Verilator and Tcl from the distribution, unless they are there.
set -eu
missing=
for program in iverilog verilator g++ tclsh; do
    command -v "$program" >/dev/null || missing="$missing ${program%sh}"
done
[ -n "$missing" ] || exit 0
if ! command -v apt-get >/dev/null; then
    echo "Please install:$missing" >&2
    exit 1
fi
[ "$(id -u)" = 0 ] && sudo= || sudo=sudo
echo "Installing$missing"
$sudo apt-get update -qq
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $missing >/dev/null
