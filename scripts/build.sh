#!/usr/bin/env bash
# build.sh VARIANT [TARGET...]: configures build/VARIANT if need be, and builds the targets there.
# cmake/Variants.cmake lists the variants. The release program is also copied to build/lockstep.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PWD/.deps/bin:$PATH

variant=$1
shift
folder=build/$variant
options=(-DLOCKSTEP_VARIANT="$variant" -DLOCKSTEP_WERROR="${WERROR:-ON}")

scripts/deps.sh libraries
if [[ $variant == fuzz ]]; then
    scripts/deps.sh fuzzer
    # conda-forge's clang would otherwise compile against its own, older C library.
    options+=(-DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_{C,CXX}_FLAGS=--sysroot=/)
fi
if command -v ninja >/dev/null; then
    options+=(-G Ninja)
fi

mkdir -p "$folder"
exec 9>"$folder.lock"
flock 9
# Ninja's own check for new sources comes too late for a target that is itself new, so it is asked first.
if [[ $# == 0 || -n ${WERROR:-} || ! -f $folder/build.ninja ]] || ! ninja -C "$folder" build.ninja >/dev/null; then
    cmake -S . -B "$folder" "${options[@]}" --log-level=WARNING >/dev/null
fi
if (($# > 0)); then
    cmake --build "$folder" --parallel "${JOBS:-$(nproc)}" --target "$@"
fi
if [[ $variant == release && $folder/lockstep -nt build/lockstep ]]; then
    cp --remove-destination "$folder/lockstep" build/lockstep
fi
