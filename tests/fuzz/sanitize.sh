#!/usr/bin/env bash
# Runs the test suite on the C codec under ASan and UBSan.
# $PYTHON needs tfmsgs[test]. Arguments go to pytest.
set -euo pipefail
source "$(dirname "$0")/build.sh"

export TFMSGS_SHARED=${TFMSGS_SHARED:-$root/../shared}
build_copy "$root/.cache/sanitize" address,undefined

runtime=$(clang -print-file-name="libclang_rt.asan-$(uname -m).so")
[[ -f $runtime ]] || runtime=$(clang -print-file-name=libclang_rt.asan.so)
[[ -f $runtime ]] || fail "clang's sanitizer runtimes are needed"

# Reports go to files, because pytest, or a test that runs a command, would swallow them.
ASAN_OPTIONS+=:log_path=$PWD/report
UBSAN_OPTIONS+=:log_path=$PWD/report
status=0
# ASan wraps crypt, which pyftpdlib calls, and crashes unless it finds the real one at the start.
LD_PRELOAD="$runtime libcrypt.so.1" "$PYTHON" -m pytest -q "$@" || status=$?
if compgen -G "report.*" >/dev/null && grep -qE "ERROR: |runtime error: " report.*; then
    cat report.*
    fail "a sanitizer found a fault"
fi
exit $status
