# Shared by the scripts of this folder. They need x86-64 Debian and micromamba, and root for any
# Debian package that is missing. All else that they fetch or build stays in .cache/platforms/.

source "$(dirname "${BASH_SOURCE[0]}")/../checkout.sh"
cache=$root/.cache/platforms
tools=$cache/tools/bin
mkdir -p "$cache"

export TFMSGS_SHARED=absent # the large files would take too long under emulation
export UV_LINK_MODE=copy ZIG_GLOBAL_CACHE_DIR=$cache/zig ZIG_LOCAL_CACHE_DIR=$cache/zig
pytest_options=(-q -rfEs -p no:cacheprovider -o faulthandler_timeout=200 -o faulthandler_exit_on_timeout=true)
unset TFMSGS_REQUIRE_SHARED PYTHONPATH PYTHONHOME VIRTUAL_ENV

debian_packages() {
    dpkg -s "$@" >/dev/null 2>&1 && return
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=600 install -y -qq \
        --no-install-recommends "$@" >/dev/null
}

# Install from PyPI into $tools.
python_tools() {
    [[ -x $tools/pip ]] || "${PYTHON:-python3}" -m venv "$cache/tools"
    "$tools/pip" install --quiet --disable-pip-version-check "$@"
}

# Unpack conda-forge's package $3 for the platform $2 into $cache/$1.
conda_package() {
    [[ -e $cache/$1/.whole ]] && return
    rm -rf "${cache:?}/$1"
    micromamba create -q -y -p "$cache/$1" --platform "$2" -c conda-forge "$3" >/dev/null
    touch "$cache/$1/.whole"
}

# Put the wheels that the tests need on the platform $1 into the folder $2.
test_requirements() {
    python_tools uv
    printf '%s\n' pyfarmhash mypy pyright >"$cache/excluded.txt" # no wheel; large, and not needed
    "$tools/uv" pip install --quiet --python "$tools/python" --python-version 3.11 \
        --python-platform "$1" --target "$2" \
        --requirements "$root/pyproject.toml" --extra test --excludes "$cache/excluded.txt"
}

# Zig's clang brings the C library of every target with it.
zig_cc() {
    "$tools/python" -m ziglang cc "$@"
}
ZIG=ziglang==0.17.0

# Run a compiler, given with its arguments, on all the C under this folder, with warnings as errors.
compile() {
    local sources
    mapfile -t sources < <(find tfmsgs/_runtime/c -name '*.c' | sort)
    "$1" "${sources[@]}" "${@:2}" -std=c11 -shared -DNDEBUG -Werror -Wall -Wextra \
        -Wno-unused-parameter -Wno-missing-field-initializers # as for CPython itself
}
