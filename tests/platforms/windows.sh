#!/usr/bin/env bash
# Runs tests on Windows' CPython under Wine, with the C built for it. Arguments go to pytest.
set -euo pipefail
source "$(dirname "$0")/common.sh"

debian_packages wine wine64
python_tools "$ZIG"
conda_package windows win-64 python=3.11 # 3.12 calls functions that Wine 8 lacks
home=$cache/windows
rm -rf "$home/lib" # micromamba's place for pip, which Wine would take for Lib
test_requirements x86_64-pc-windows-msvc "$home/Lib/site-packages"

export WINEPREFIX=$cache/wine WINEDEBUG=-all LC_ALL=C.UTF-8
# Wine would ask to install Mono and Gecko, and wait for a debugger after a crash. Its own C
# runtime lacks functions that numpy calls, so Microsoft's, which comes with Python, is used.
export WINEDLLOVERRIDES="mscoree,mshtml=;winedbg.exe=d;ucrtbase=n,b"
trap 'wineserver --kill || true' EXIT # only the one of this prefix
if [[ ! -e $WINEPREFIX/.whole ]]; then
    wineboot --init &>"$cache/wineboot.log" || fail "$(cat "$cache/wineboot.log")"
    touch "$WINEPREFIX/.whole"
fi

enter_copy "$WINEPREFIX/drive_c/tfmsgs"
# Zig cannot link the test for AVX2, which a build by MSVC does not use either.
compile zig_cc -target x86_64-windows-gnu -O2 -D'__builtin_cpu_supports(feature)=0' \
    -isystem "$home/include" "$home/libs/python311.lib" -o tfmsgs/_runtime/_native.pyd
# Wheels written in Rust call this one function of a library that Wine 8 lacks.
cat >random.c <<END
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL ProcessPrng(BYTE *data, SIZE_T size) { return RtlGenRandom(data, size); }
END
zig_cc -target x86_64-windows-gnu -O2 -shared random.c -ladvapi32 \
    -o ../windows/system32/bcryptprimitives.dll

export WINEPATH="Z:$home;Z:$home/Library/bin" PYTHONPATH='C:\tfmsgs' TFMSGS_CODEC=c
# By default, those that meet the system or the C. The rest would take twice as long.
(($#)) || set -- tests/platforms tests/io \
    tests/runtime/{test_differential,test_wire_cases,formats/test_transcoding}.py \
    tests/cli/test_{convert,damage,folders,outputs,record_wholeness,runs,verify}.py
# Python cannot start on a file that Wine did not open, so its streams are pipes.
: | timeout -s KILL "${MOST_SECONDS:-1200}" wine "$home/python.exe" -m pytest "${pytest_options[@]}" "$@" 2>&1 |
    cat
