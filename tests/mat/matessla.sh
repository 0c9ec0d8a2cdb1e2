#!/usr/bin/env bash
# MATESSLA's tests in C, on 1 to 3 ranks, and SpAMM's balance on 8.
# shellcheck source=tests/checks.bash
. "$(dirname "$0")/../checks.bash"

# run RANKS OPTION...: adds the program's own counts. PETSc lists leaked memory on lines that start with the rank.
run() {
  local counts
  on_ranks "$1" "$BUILD/tests/matessla" -device "$DEVICE" -use_gpu_aware_mpi 0 -options_left 0 -malloc_dump "${@:2}" > output 2>&1
  local status=$? closing='^([0-9]+) passed, ([0-9]+) failed, ([0-9]+) skipped$'
  read -ra counts < <(sed -nE "s/$closing/\1 \2 \3/p" output)
  grep -vE "$closing" output | head -n 200
  ((passed += ${counts[0]:-0}, failed += ${counts[1]:-0}, skipped += ${counts[2]:-0}))
  [ "${counts[1]:-0}" = 0 ] || return
  check "matessla on $1 ranks runs to its end" test "$status" = 0 -a "${#counts[@]}" = 3
  check "matessla on $1 ranks leaks nothing" test "$(grep -cE '^\[ *[0-9]+\] *[0-9]+ bytes' output)" = 0
}

matrices=()
if [ -n "${ESSLA_MATRICES:-}" ]; then matrices=(-matrices "$ESSLA_MATRICES"); else skip "the real matrices, as ESSLA_MATRICES is not set"; fi

run 1 "${matrices[@]}"
run 2
run 3 -suites products,dense,reuse,sddmm,spgemm,precision,spamm "${matrices[@]}"
[ "$DEVICE" = cuda ] || for format in coo csc; do run 2 -suites spgemm -mat_essla_product_format $format; done
run 8 -suites spamm
finish
