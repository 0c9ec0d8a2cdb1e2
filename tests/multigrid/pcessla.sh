#!/usr/bin/env bash
# The multigrid preconditioner, on 1 to 3 ranks. The slow tier adds its limits on iterations, on up to 8.
# shellcheck source=tests/checks.bash
. "$(dirname "$0")/../checks.bash"
only_if_real

# try RANKS OPTION...: each line that the program prints is a verdict. PETSc's list of leaks would be among them.
try() {
  on_ranks "$1" "$BUILD/tests/pcessla" -device "$DEVICE" -use_gpu_aware_mpi 0 -options_left 0 -malloc_dump "${@:2}" > verdicts 2>&1
  check "pcessla runs to its end on $1 ranks" test $? = 0
  check "pcessla on $1 ranks reports no fault or leak" awk '!/^passed: / { print; found = 1 } END { exit found }' verdicts
  ((passed += $(grep -c '^passed: ' verdicts)))
}

try 1
try 2
try 3
if [ "${ESSLA_SLOW_TESTS:-}" = 1 ]; then
  try 1 -slow growth
  try 8 -slow ranks
  if [ -n "${ESSLA_MATRICES:-}" ]; then try 1 -slow "$ESSLA_MATRICES"; else skip "the real matrices, as ESSLA_MATRICES is not set"; fi
else
  skip "the limits on iterations and the real matrices, as ESSLA_SLOW_TESTS is not 1"
fi
finish
