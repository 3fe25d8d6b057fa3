#!/usr/bin/env bash
# Fuzzes each of $TARGETS for $SECONDS_EACH, guided by coverage, under ASan and UBSan.
# $PYTHON needs tfmsgs[fuzz]. The corpus grows from run to run in .cache/fuzz/corpus.
# Arguments go to libFuzzer; `TARGETS=text run.sh /path/to/find` repeats one input.
set -euo pipefail
source "$(dirname "$0")/build.sh"

cache=$root/.cache/fuzz
runtime=$("$PYTHON" -c 'import atheris; print(atheris.path())')/asan_with_fuzzer.so
build_copy "$cache/copy" address,undefined,fuzzer-no-link
ASAN_OPTIONS+=:malloc_context_size=2:quarantine_size_mb=16 # for speed
mkdir -p "$cache/finds"

status=0
for target in ${TARGETS:-binary json text transcode_json transcode_text dicts arrow extensions records checkpoint}; do
    log=$cache/$target.log
    if LD_PRELOAD=$runtime "$PYTHON" -m tests.fuzz "$target" "$cache/corpus/$target" \
        -max_total_time="${SECONDS_EACH:-600}" -max_len=2048 -timeout=30 -rss_limit_mb=2048 \
        -artifact_prefix="$cache/finds/$target-" "$@" >"$log" 2>&1; then
        echo "$target: $(grep -E '^(Done|Executed) ' "$log")"
    else
        tail -n 80 "$log" | cut -c 1-400
        echo "$target: FAILED; all its output is in $log"
        status=1
    fi
done
exit $status
