#!/usr/bin/env bash
# Multigrid's prolongators and coarse levels against PETSc's own products, on 1 to 4 ranks.
# shellcheck source=tests/checks.bash
. "$(dirname "$0")/../checks.bash"
only_if_real

for ranks in 1 2 3 4; do
  on_ranks "$ranks" "$BUILD/tests/transfer" -device "$DEVICE" -use_gpu_aware_mpi 0 -options_left 0 -malloc_dump > output 2>&1
  status=$?
  if grep -q '^no device' output; then skip "every test, as there is $(head -n 1 output)"; finish; fi
  ((passed += $(grep -c '^passed' output)))
  grep -v '^passed' output | head -n 60
  check "the transfers on $ranks ranks are right" test "$status" = 0
  check "the transfers on $ranks ranks leak nothing" test "$(grep -cE '^\[ *[0-9]+\] *[0-9]+ bytes' output)" = 0
done
finish
