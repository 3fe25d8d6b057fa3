#!/usr/bin/env bash
# Runs tests on 64-bit Arm Linux under qemu, with the C built by gcc. Arguments go to pytest.
set -euo pipefail
source "$(dirname "$0")/common.sh"

debian_packages qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross
conda_package arm linux-aarch64 python=3.11
home=$cache/arm
packages=$home/lib/python3.11/site-packages
test_requirements aarch64-manylinux_2_28 "$packages"

enter_copy "$cache/arm-tree"
compile aarch64-linux-gnu-gcc -O2 -fPIC -isystem "$home/include/python3.11" \
    -o tfmsgs/_runtime/_native.so

# Write a script $2 that runs the program $1 under qemu, and that the program takes for itself.
in_qemu() {
    printf '#!/bin/sh\nexec qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu -0 "%s" "%s" "$@"\n' \
        "$2" "$1" >"$2"
    chmod +x "$2"
}
python=$home/bin/python-in-qemu
in_qemu "$home/bin/python3.11" "$python"
ruff=$packages/bin/ruff # which the generator starts
if [[ $(head -c 2 "$ruff") != '#!' ]]; then
    mv "$ruff" "$ruff-arm"
    in_qemu "$ruff-arm" "$ruff"
fi
# Bytecode is the same on every CPU, and takes ten times as long to make under qemu.
"$tools/python" -m compileall -qq tfmsgs "$packages"/{_pytest,betterproto,google,jinja2} || true
export PYTHONPATH=$PWD TFMSGS_CODEC=c LD_LIBRARY_PATH=$home/lib

# Tables give the same checksums, so ask qemu whether it met the instruction.
uses=$(QEMU_LOG=op "$python" -c 'import tfmsgs._runtime._native' 2>&1 | grep -c 'call crc32c') ||
    fail "the Arm CRC instructions are not in use"
echo "The Arm CRC instructions ran at $uses places"

# By default, those that hold the C to an oracle. The rest would take three times as long.
(($#)) || set -- tests/runtime/test_{differential,errors,presence,reference_messages,wire_cases}.py \
    tests/runtime/formats/test_{cases,json,text,transcoding}.py \
    tests/io/test_{crc32c,events,examples,records}.py
"$python" -m pytest "${pytest_options[@]}" "$@"
