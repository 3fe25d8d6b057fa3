#!/usr/bin/env bash
# Checks the release workflow, builds this machine's wheel as it would, and runs the README from
# that wheel on a PATH with no compiler.
set -euo pipefail
source "$(dirname "$0")/common.sh"

python_tools auditwheel build cibuildwheel patchelf
conda_package actionlint linux-64 actionlint
enter_copy "$cache/wheel-tree"

"$cache/actionlint/bin/actionlint" .github/workflows/*.yml
for platform in linux macos windows; do
    builds=$("$tools/cibuildwheel" --print-build-identifiers --platform $platform --archs all)
    for python in cp311 cp312 cp313 cp314 cp314t; do
        grep -q "^$python-" <<<"$builds" || fail "no wheel would be built for $python on $platform"
    done
done

TFMSGS_CODEC=c "$tools/python" -m build &>build.log || fail "$(cat build.log)" # by way of the sdist
# This fails if the C needs a newer glibc, or a library that not every Linux has.
PATH=$tools:$PATH auditwheel repair --plat manylinux_2_28_x86_64 --wheel-dir wheelhouse dist/*.whl

user=$cache/wheel-user
rm -rf "$user"
"$tools/python" -m venv "$user"
wheel=$(echo "$PWD"/wheelhouse/*.whl)
export PATH=$user/bin
pip install --quiet --disable-pip-version-check --only-binary :all: "$wheel"
python "$root/tests/platforms/readme.py"
echo "The README runs from ${wheel##*/}"
