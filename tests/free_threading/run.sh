#!/usr/bin/env bash
# Runs the runtime's tests, races included, on free-threaded Python. Arguments replace those tests.
# $PYTHON is free-threaded and has tfmsgs with requirements.txt; $PROTOC_PYTHON has grpcio-tools.
set -euo pipefail
cd "$(dirname "$0")/../.."
export PROTOC_PYTHON TFMSGS_CODEC=c PYTHONPATH=$PWD/tests/free_threading/stand_ins:$PWD
"$PYTHON" -c 'import sys; from tfmsgs import CODEC; assert not sys._is_gil_enabled()'
export PYTHON_GIL=0 # Google's extension, our oracle, might bring it back
(($#)) || set -- tests/free_threading tests/runtime
exec "$PYTHON" -m pytest -q -p no:cacheprovider "$@"
