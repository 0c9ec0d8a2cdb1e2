#!/usr/bin/env bash
# The Tpetra adapter, its example and its benchmark.
# shellcheck source=tests/checks.bash
. "$(dirname "$0")/../checks.bash"
only_on_cpu
[ "$TRILINOS" = 1 ] || { skip "the Tpetra adapter, as this build has no Trilinos"; finish; }
MPIEXEC=$TRILINOS_MPIEXEC

for ranks in 1 2 3; do check "the operator on $ranks" on_ranks $ranks "$BUILD/tests/tpetra"; done
check "Belos solves on 2" on_ranks 2 "$BUILD/examples/belos" 20
check "its usage" test "$("$BUILD/examples/belos" -help 2>&1 | grep -c '^usage')" = 1
check "the benchmark's answers agree" on_ranks 2 "$BUILD/essla-bench-tpetra" --nonzeros=20000
finish
