#!/usr/bin/env bash
# The essla command and the demo, as a user runs them.
# shellcheck disable=SC2317 # check calls the functions
. tests/tool/command.bash

# solves COMMAND...: the true residual is as small as -ksp_rtol asked.
solves() {
  "$@" -ksp_rtol 1e-10 -ksp_norm_type unpreconditioned > outcome || return
  cat outcome
  grep -q 'reason: *CONVERGED' outcome && awk '/^true residual:/ { small = $3 ~ /^[0-9]/ && $3 <= 1e-10 } END { exit !small }' outcome
}

# round_trips RANKS FILE: the matrix that PETSc is given, saved by PETSc, is the file's.
round_trips() {
  on_ranks "$1" "$essla" solve "$2" -ksp_type lsqr -pc_type none -ksp_view_mat binary:saved.bin &&
    diff <(entries_of "$2") <(entries_of saved.bin)
}

# A complex PETSc saves imaginary parts of zero.
entries_of() {
  "$BUILD/tests/print_matrix" "$1" | awk 'NF == 4 && $4 == 0 { NF = 3 } 1'
}

demo_agrees() {
  on_ranks "$1" "$BUILD/examples/diffusion" -n 12 -mat_essla_pack always > outcome || return
  cat outcome
  awk '$1 ~ /^(aij|essla)$/ && NF == 4 && $3 > 1 && $4 ~ /^[0-9]/ && $4 < 1e-9 { solved++ } END { exit solved != 2 }' outcome
}

banner='%%MatrixMarket matrix coordinate'
awk -v n=600 -v banner="$banner" 'BEGIN {
  print banner, "real general"; print n, n, 3 * n - 2
  for (i = 1; i <= n; i++) { print i, i, 4 + i / n; if (i > 1) { print i, i - 1, -1; print i - 1, i, -2 } }
}' > band.mtx
gzip -k band.mtx
printf '%s\n' "$banner real general" '2 5 3' '1 5 1.5' '2 1 -3' '2 4 0' > wide.mtx
printf '%s\n' "$banner real general" '2 2 4' '1 1 0' '1 2 1' '2 1 1' '2 2 0' > swap.mtx
printf '%s\n' "$banner real general" '2 2 2' '1 1 1' '2 1 1' > gap.mtx
printf '%s\n' "$banner real general" '0 0 0' > empty.mtx
printf '%s\n' "$banner real general" '1 1 1' '1 1 2,5' > comma.mtx
printf '%s\n' "$banner complex general" '1 1 1' '1 1 2 5' > complex.mtx

for ranks in 1 3; do
  check "a wide matrix reaches PETSc whole on $ranks" round_trips $ranks wide.mtx
  check "a band reaches PETSc whole on $ranks" round_trips $ranks band.mtx.gz
  check "solve reads PETSc's binary on $ranks" solves on_ranks $ranks "$essla" solve saved.bin
  check "a bad file on $ranks" fails "comma.mtx:3: '2,5' has a decimal comma" on_ranks $ranks "$essla" solve comma.mtx
  check "a missing file on $ranks" fails 'absent.mtx: cannot open' on_ranks $ranks "$essla" solve absent.mtx
  check "a bad option value on $ranks" fails 'many' on_ranks $ranks "$essla" solve band.mtx -ksp_max_it many
  check "no convergence on $ranks" fails 'did not converge (DIVERGED_' on_ranks $ranks "$essla" solve band.mtx -pc_type none -ksp_max_it 2
done

check "solve honours the solver's options" prints 'bcgs with jacobi' "$essla" solve band.mtx -ksp_type bcgs -pc_type jacobi
check "solve multiplies with ESSLA" prints 'essla mult calls=[1-9]' sh -c "'$essla' solve band.mtx -essla_summary 2>&1"
check "solve honours -mat_type" prints '600 x 600, seqbaij' "$essla" solve band.mtx -mat_type baij -mat_block_size 3
printf '%s\n' "$banner real general" '2 2 2' '1 1 1e-200' '2 2 3e-200' > tiny.mtx
check "the true residual of a tiny system" prints 'true residual: 1.000e+00' "$essla" solve tiny.mtx -ksp_type preonly -pc_type none
check "--help" prints 'usage: essla' "$essla" --help
check "no command" fails 'no command*usage:' "$essla"
check "no file" fails 'solve needs a FILE' "$essla" solve -ksp_type cg
check "two files" fails "'wide.mtx' is one too many" "$essla" solve band.mtx wide.mtx
check "a rectangle" fails '2 x 5, not square' "$essla" solve wide.mtx
check "a block size that does not fit" fails 'does not divide' "$essla" solve band.mtx -mat_block_size 7
check "an unknown solver" fails 'nonesuch' "$essla" solve band.mtx -ksp_type nonesuch
check "a zero pivot" fails 'swap.mtx: the preconditioner failed*ZEROPIVOT' "$essla" solve swap.mtx -pc_type lu -pc_factor_mat_ordering_type natural
# As a busy launcher would, this passes on what a rank says a little late.
# shellcheck disable=SC2016 # the inner shell expands it
heard_late=(bash -c 'exec "$@" 2> >(while read -r line; do sleep 0.1; echo "$line"; done >&2)' -)
check "a failure on one rank is heard, and ends the other" fails 'missing diagonal' on_ranks 2 "${heard_late[@]}" "$essla" solve gap.mtx \
  -sub_pc_type ilu -sub_pc_factor_mat_solver_type petsc

if [ "$PETSC_IS_COMPLEX" ]; then
  check "a complex matrix reaches PETSc whole" round_trips 2 complex.mtx
  check "info says that it needs real scalars" fails 'with a complex PETSc the commands are' "$essla" info band.mtx
  skip "info and the demo, which need real scalars"
  finish
fi
for ranks in 1 3; do
  check "info names the tiles on $ranks" prints 'rows=600, cols=600*diagonal' on_ranks $ranks "$essla" info band.mtx
  check "info on 0 x 0 on $ranks" prints 'rows=0, cols=0' on_ranks $ranks "$essla" info empty.mtx
  check "the demo on $ranks" demo_agrees $ranks
  check "an unknown command on $ranks" fails "unknown command 'frob'*usage:" on_ranks $ranks "$essla" frob band.mtx
done
check "info honours -mat_essla_kernel" prints 'balanced' "$essla" info band.mtx -mat_essla_kernel balanced
check "a complex file" fails 'complex.mtx: the matrix is complex' "$essla" solve complex.mtx
finish
