#!/usr/bin/env bash
# Times the set-up and the solve of PETSc's ex56 with GAMG, with aij and with essla in turn, on one rank and on several.
# Usage: bench/ex56.sh BUILD PROGRAM RANKS [ELEMENTS_AN_EDGE [ROUNDS]]
# Prints a line for each run, which essla-bench reads with -bench_ex56_times.
set -u
build=$(realpath "$1") program=$2 most_ranks=$3 edge=${4:-27} rounds=${5:-3}
# shellcheck source=/dev/null
. "$build/settings"
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

rows=$((3 * (edge + 1) ** 3)) nonzeros=$((9 * (3 * edge + 1) ** 3))
options=(-ne "$edge" -ksp_type cg -ksp_norm_type unpreconditioned -ksp_rtol 1e-8 -pc_type gamg -use_mat_nearnullspace
  -ksp_converged_reason -log_view -options_left 0)

# run RANKS OPTION...: prints the seconds of the tutorial's own two stages, and the iterations, or 0 if it failed.
run() {
  # shellcheck disable=SC2086 # MPIEXEC may hold options
  $MPIEXEC -n "$1" "$program" "${options[@]}" "${@:2}" < /dev/null |
    awk '/Linear solve converged/ { iterations = $NF } /^ *[12]: +(Setup|Solve): / { seconds += $3; stages++ }
         END { print seconds + 0, stages == 2 ? iterations + 0 : 0 }'
}

for ((round = 0; round < rounds; round++)); do
  for ranks in $(printf '%s\n' 1 "$most_ranks" | uniq); do
    if [ "$ranks" = 1 ]; then layout=core; else layout=ranks; fi
    echo "$layout aij $rows $nonzeros $(run "$ranks" -mat_type aij)"
    echo "$layout essla $rows $nonzeros $(run "$ranks" -dll_append "$build/libessla.so" -mat_type essla -mat_essla_threads 1)"
  done
done
