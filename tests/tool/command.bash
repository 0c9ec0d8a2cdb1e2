# shellcheck shell=bash
# Sourced by the tests of the essla command.
# shellcheck disable=SC2317,SC2034 # the scripts use them
. tests/checks.bash
essla=$BUILD/essla
[ "$DEVICE" = cpu ] || export PETSC_OPTIONS="-mat_essla_device $DEVICE -use_gpu_aware_mpi 0 ${PETSC_OPTIONS:-}"

# prints PATTERN COMMAND...: it succeeds, and its whole output matches the glob.
prints() {
  local output status
  output=$("${@:2}")
  status=$?
  echo "$output"
  [[ $status = 0 && $output == *$1* ]]
}

# fails PATTERN COMMAND...: status 1, and one message, with no traceback.
fails() {
  "${@:2}" 2>&1 > /dev/null | tr -d '\0' > errors # Open MPI 5 ends its notice with a zero byte
  local status=${PIPESTATUS[0]}
  cat errors
  # Once a rank has ended with 1, MPICH's launcher kills any that are still ending, and adds that signal's bit.
  [[ $2 = on_ranks && $status = 9 ]] && status=1
  [[ $status = 1 && $(grep -c '^essla: ' errors) = 1 && $(< errors) == *essla:\ *$1* ]] && ! grep -q 'PETSC ERROR' errors
}
