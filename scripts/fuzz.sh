#!/usr/bin/env bash
# fuzz.sh [NAME...]: runs built fuzzers, all of them by default. tests/fuzz/fuzz_json.c starts from the
# files in tests/fuzz/seeds/json/ and uses tests/fuzz/json.dict, where those exist.
#
# The default is a short run from a fixed seed. SECONDS_EACH=60 explores from a random seed, and keeps what
# it learns in build/fuzz/corpus. An input that fails is saved in build/fuzz/.
set -euo pipefail
cd "$(dirname "$0")/.."

run_fuzzer() {
    local subject=${1#fuzz_} output options
    local corpus=build/fuzz/corpus/$subject
    if [[ ${SECONDS_EACH:-} ]]; then
        options=(-max_total_time="$SECONDS_EACH")
    else
        corpus=$corpus.short
        rm -rf "$corpus"
        options=(-seed=1 -runs=50000 -max_total_time=5)
    fi
    mkdir -p "$corpus"
    options+=(-timeout=25 -artifact_prefix="build/fuzz/$subject-" "$corpus")
    [[ ! -d tests/fuzz/seeds/$subject ]] || options+=("tests/fuzz/seeds/$subject")
    [[ ! -f tests/fuzz/$subject.dict ]] || options+=(-dict="tests/fuzz/$subject.dict")
    if output=$("build/fuzz/fuzz/$1" "${options[@]}" 2>&1); then
        echo "ok      $1: $(grep -a '^Done' <<<"$output")"
    else
        tail -n 80 <<<"$output"
        echo "FAILED  $1"
        return 1
    fi
}
export -f run_fuzzer

(($# > 0)) || set -- tests/fuzz/fuzz_*.c
# shellcheck disable=SC2016 # The inner shell expands it.
basename --suffix=.c "$@" | xargs -n 1 -P "${JOBS:-1}" bash -c 'run_fuzzer "$0"'
