# shellcheck shell=bash
# Sourced by a test script. It moves to an empty folder of its own, and counts results for the closing line that tests/run reads.
set -u
passed=0 failed=0 skipped=0
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit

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

only_if_real() {
  [ -z "$PETSC_IS_COMPLEX" ] || { skip "what this tests needs real scalars"; finish; }
}

only_on_cpu() {
  [ "$DEVICE" = cpu ] || { skip "nothing here runs on the GPU"; finish; }
}
