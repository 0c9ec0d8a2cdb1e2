#!/usr/bin/env bash
# KSPESSLA on 1 and 3 ranks, and its outcomes on real matrices beside PETSc's.
# shellcheck source=tests/checks.bash
. "$(dirname "$0")/../checks.bash"
only_if_real

# run RANKS OPTION...
run() {
  on_ranks "$1" "$BUILD/tests/kspessla" -device "$DEVICE" -use_gpu_aware_mpi 0 -options_left 0 -malloc_dump "${@:2}" > output 2>&1
  local status=$?
  ((passed += $(grep -c '^passed' output), skipped += $(grep -c '^skipped' output)))
  grep -v '^passed' output | head -n 150
  check "kspessla on $1 ranks passes" test "$status" = 0
  check "kspessla on $1 ranks leaks nothing" test "$(grep -cE '^\[ *[0-9]+\] *[0-9]+ bytes' output)" = 0
}

# compare NAME...
compare() {
  run 1 -folder "$ESSLA_MATRICES" -matrices "$(IFS=,; echo "$*")"
}

run 1
if crawls_on 3; then run 2; else run 3; fi

if [ -z "${ESSLA_MATRICES:-}" ]; then
  skip "the real matrices, as ESSLA_MATRICES is not set"
elif [ "${ESSLA_SLOW_TESTS:-}" = 1 ]; then
  mapfile -t square < <(awk -F '\t' 'NR > 1 && $2 == $3 && $7 !~ /complex/ { print $1 }' "$ESSLA_MATRICES/MANIFEST.tsv")
  compare "${square[@]}"
else
  compare mhd4800b.mtx.gz sherman5.mtx.gz add32.mtx.gz
  skip "the other real matrices, as ESSLA_SLOW_TESTS is not 1"
fi
finish
