#!/usr/bin/env bash
# fuzz.sh [NAME...]: runs built fuzzers, all of them by default. Each starts from its files in tests/fuzz/seeds/,
# such as those in json/ for fuzz_json, and fails without them.
#
# The default is a short run from a fixed seed. SECONDS_EACH=60 explores from a random seed, and keeps what
# it learns in build/fuzz/corpus. An input that fails is saved in build/fuzz/.
set -euo pipefail
cd "$(dirname "$0")/.."

run_fuzzer() {
    local subject=${1#fuzz_} output options summary
    local corpus=build/fuzz/corpus/$subject
    if [[ ${SECONDS_EACH:-} ]]; then
        options=(-max_total_time="$SECONDS_EACH")
    else
        corpus=$corpus.short
        rm -rf "$corpus"
        options=(-seed=1 -runs=50000 -max_total_time=3)
    fi
    mkdir -p "$corpus"
    options+=(-timeout=25 -artifact_prefix="build/fuzz/$subject-" "$corpus" "tests/fuzz/seeds/$subject")
    if output=$("build/fuzz/fuzz/$1" "${options[@]}" 2>&1) && summary=$(grep -a '^Done [1-9]' <<<"$output"); then
        echo "ok      $1: $summary"
    else
        tail -n 80 <<<"$output"
        echo "FAILED  $1"
        return 1
    fi
}
export -f run_fuzzer

(($# > 0)) || set -- tests/fuzz/*/fuzz_*.c
# shellcheck disable=SC2016 # The inner shell expands it.
basename --suffix=.c "$@" | xargs -n 1 -P "${JOBS:-1}" bash -c 'run_fuzzer "$0"'
