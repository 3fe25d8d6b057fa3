#!/usr/bin/env bash
# Compiles the C, with warnings as errors, for the platforms that cannot be run here.
set -euo pipefail
source "$(dirname "$0")/common.sh"

python_tools "$ZIG"
conda_package mac osx-arm64 python=3.11
conda_package arm linux-aarch64 python=3.11
mkdir -p "$cache/compiled"
cd "$root"

compile zig_cc -target aarch64-macos -O2 -isystem "$cache/mac/include/python3.11" \
    -undefined dynamic_lookup -o "$cache/compiled/macos.so"
echo "Compiled for macOS on Arm"
# conda-forge has no Python for musl, so the headers are those for glibc.
compile zig_cc -target aarch64-linux-musl -O2 -fPIC -isystem "$cache/arm/include/python3.11" \
    -o "$cache/compiled/musl.so"
echo "Compiled for musl"
