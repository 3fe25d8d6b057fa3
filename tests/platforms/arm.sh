#!/usr/bin/env bash
# Runs tests on 64-bit Arm Linux under qemu, with the C built by gcc. Arguments go to pytest.
set -euo pipefail
source "$(dirname "$0")/common.sh"

debian_packages qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross
conda_package arm linux-aarch64 python=3.11
home=$cache/arm
test_requirements aarch64-manylinux_2_28 "$home/lib/python3.11/site-packages"

enter_copy "$cache/arm-tree"
compile aarch64-linux-gnu-gcc -O2 -fPIC -isystem "$home/include/python3.11" \
    -o tfmsgs/_runtime/_native.so

# With this as sys.executable, the processes that tests start run under qemu too.
python=$home/bin/python-in-qemu
cat >"$python" <<END
#!/bin/sh
exec qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu -0 "$python" "$home/bin/python3.11" "\$@"
END
chmod +x "$python"
export PYTHONPATH=$PWD TFMSGS_CODEC=c LD_LIBRARY_PATH=$home/lib

# Tables give the same checksums, so ask qemu whether it met the instruction.
uses=$(QEMU_LOG=op "$python" -c 'import tfmsgs._runtime._native' 2>&1 | grep -c 'call crc32c') ||
    fail "the Arm CRC instructions are not in use"
echo "The Arm CRC instructions ran at $uses places"

(($#)) || set -- tests/runtime tests/io/test_{crc32c,records,examples}.py
"$python" -m pytest "${pytest_options[@]}" "$@"
