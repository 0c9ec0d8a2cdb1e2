#!/usr/bin/env bash
# The examples at small sizes. Each checks its own answer.
# shellcheck source=tests/checks.bash
. "$(dirname "$0")/../checks.bash"
only_if_real

export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 PETSC_OPTIONS="-use_gpu_aware_mpi 0 -options_left 0"
dense=dense
[ "$DEVICE" = cpu ] || dense=densecuda

# prints PATTERN RANKS EXAMPLE OPTION...
prints() {
  on_ranks "$2" "$BUILD/examples/$3" "${@:4}" > output 2>&1
  local status=$?
  cat output
  [ $status = 0 ] && grep -qE "$1" output
}

for ranks in 1 2; do
  check "activations on $ranks" prints 'with [6-9][0-9]\.[0-9]% skipped' $ranks activations -tokens 700 -neurons 1000 -outputs 90 -mat_type $dense
done
check "purification of a chain" prints 'products skipped [6-9][0-9]' 1 purification -n 600 -device "$DEVICE"
if [ "${ESSLA_SLOW_TESTS:-}" = 1 ] && [ -n "${ESSLA_MATRICES:-}" ]; then
  check "purification of a polymer" prints 'products skipped 9' 1 purification -f "$ESSLA_MATRICES"/progress_poly512_H.mtx* -device "$DEVICE"
else
  skip "the polymer's density matrix, as ESSLA_SLOW_TESTS is not 1 or ESSLA_MATRICES is not set"
fi
finish
