# Shared by run.sh and sanitize.sh. Needs Linux, clang and its sanitizer runtimes
# (on Debian, the packages clang and libclang-rt-dev).

PYTHON=$("${PYTHON:-python3}" -c 'import sys; print(sys.executable)')
source "$(dirname "${BASH_SOURCE[0]}")/../checkout.sh"

# Copy the checkout to the folder $1, build the C there with the sanitizers $2, and stay there.
build_copy() {
    command -v clang >/dev/null || fail "clang is needed"
    enter_copy "$1"
    # Python's own flags have -fwrapv, which would hide signed overflow.
    local flags="-O1 -g -fno-omit-frame-pointer -fno-wrapv -fsanitize=$2 -fno-sanitize-recover=all"
    export PYTHONPATH=$PWD TFMSGS_CODEC=c
    CC=clang LDSHARED="clang -shared" CFLAGS=$flags \
        "$PYTHON" -c 'import setuptools; setuptools.setup()' build_ext --inplace >build.log 2>&1 ||
        fail "$(cat build.log)"

    export PYTHONMALLOC=malloc # ASan cannot see inside Python's own pools
    export ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 # Python frees little at exit
    export UBSAN_OPTIONS=print_stacktrace=1
}
