#!/usr/bin/env bash
# Runs the tests on both codecs at once. Without a C codec, runs them on the Python one alone.
# Arguments go to pytest.
set -uo pipefail
pytest=("${PYTHON:-python3}" -m pytest -q -p no:cacheprovider "$@")

if [[ $("${PYTHON:-python3}" -c 'import tfmsgs; print(tfmsgs.CODEC)') != c ]]; then
    echo "Codec: python"
    exec "${pytest[@]}"
fi

log=$(mktemp)
trap 'rm -f "$log"' EXIT
# The Python codec has fewer tests, so its core also takes the generator's for the C.
{
    TFMSGS_CODEC=python "${pytest[@]}"
    on_python=$?
    (($#)) && exit $on_python
    echo "Codec: c, for the generator"
    TFMSGS_CODEC=c "${pytest[@]}" tests/codegen && ((on_python == 0))
} >"$log" 2>&1 &
echo "Codec: c"
TFMSGS_CODEC=c "${pytest[@]}" --ignore tests/codegen
on_c=$?
wait $!
on_python=$?
echo "Codec: python"
cat "$log"
((on_c == 0 && on_python == 0))
