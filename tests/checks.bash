# shellcheck shell=bash
# Sourced by a test script. It moves to an empty folder of its own, and counts results for the closing line that tests/run reads.
set -u
# compute-sanitizer drops empty variables from the environment.
# shellcheck source=/dev/null
. "$BUILD/settings"
passed=0 failed=0 skipped=0
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit
# MPI leaks, so -malloc_dump and tests/stress look for leaks instead. Some tests preload a library ahead of the sanitizer's.
export ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0:verify_asan_link_order=0

# check DESCRIPTION COMMAND...: passes if the command succeeds, and otherwise shows what it printed.
check() {
  local output
  if output=$("${@:2}" 2>&1); then
    ((passed += 1))
  else
    printf 'FAILED: %s\n%s\n' "$1" "$output"
    ((failed += 1))
  fi
}

skip() {
  echo "skipped: $1"
  ((skipped += 1))
}

finish() {
  echo "$passed passed, $failed failed, $skipped skipped"
  exit $((failed > 0))
}

# on_ranks N PROGRAM...
on_ranks() {
  # shellcheck disable=SC2086 # MPIEXEC may hold options
  if [ "$1" = 1 ]; then "${@:2}"; else $MPIEXEC -n "$@"; fi
}

# crawls_on RANKS: MPICH's ranks never yield their cores, so with too few every message waits for the scheduler.
crawls_on() {
  [ "$1" -gt "$(nproc)" ] && $MPIEXEC --version 2>&1 | grep -q HYDRA && skip "$1 ranks, as MPICH needs a core for each"
}

# run_counted PROGRAM RANKS OPTION...: for a program on tests/mat/main.c, whose own counts it adds. PETSc lists leaked memory on lines
# that start with the rank.
run_counted() {
  local counts
  on_ranks "$2" "$BUILD/tests/$1" -device "$DEVICE" -use_gpu_aware_mpi 0 -options_left 0 -malloc_dump "${@:3}" > output 2>&1
  local status=$? closing='^([0-9]+) passed, ([0-9]+) failed, ([0-9]+) skipped$'
  read -ra counts < <(sed -nE "s/$closing/\1 \2 \3/p" output)
  grep -vE "$closing" output | head -n 200
  ((passed += ${counts[0]:-0}, failed += ${counts[1]:-0}, skipped += ${counts[2]:-0}))
  [ "${counts[1]:-0}" = 0 ] || return
  check "$1 on $2 ranks runs to its end" test "$status" = 0 -a "${#counts[@]}" = 3
  check "$1 on $2 ranks leaks nothing" test "$(grep -cE '^\[ *[0-9]+\] *[0-9]+ bytes' output)" = 0
}

only_if_real() {
  [ -z "$PETSC_IS_COMPLEX" ] || { skip "what this tests needs real scalars"; finish; }
}

only_on_cpu() {
  [ "$DEVICE" = cpu ] || { skip "nothing here runs on the GPU"; finish; }
}
