#!/usr/bin/env bash
# PETSc's own tutorials, unmodified and not linked to ESSLA, print with ESSLA's kernels exactly what they print with AIJ's.
# shellcheck disable=SC2317 # check calls the functions
cases=$PWD/tests/tutorials/cases.txt
. tests/checks.bash

# A PETSc installed in a prefix keeps its tutorials in share; one used from its source tree, in src.
for sources in "$PETSC_PREFIX/share/petsc/examples/src" "$PETSC_PREFIX/../src" ""; do
  [ -e "$sources/ksp/ksp/tutorials/ex2.c" ] && break
done
[ -n "$sources" ] || { skip "the PETSc in $PETSC_PREFIX comes without its tutorials"; finish; }

if [ "$DEVICE" = cpu ]; then
  counter=calls aij=() named=(-mat_type essla -dm_mat_type essla)
else
  export PETSC_OPTIONS="-vec_type cuda -dm_vec_type cuda -use_gpu_aware_mpi 0 ${PETSC_OPTIONS:-}"
  counter=cuda aij=(-mat_type aijcusparse -dm_mat_type aijcusparse) named=(-mat_type esslacuda -dm_mat_type esslacuda)
fi

compile() {
  # shellcheck disable=SC2086 # each variable holds several words
  [ -e "$program" ] || $PETSC_CC $SANITIZERS $PETSC_CFLAGS "$sources/${tutorial%/*}/tutorials/${tutorial##*/}.c" $PETSC_LIBS -lm -o "$program"
}

run_tutorial() {
  # shellcheck disable=SC2086 # as above
  on_ranks "$ranks" "$program" $options -options_left 0 "$@" < /dev/null
}

record_aij() {
  compile && run_tutorial "${aij[@]}" > expected && [ -s expected ]
}

# agrees COUNTER OPTION...: the output is AIJ's, and the summary's counter of products is above zero.
agrees() {
  run_tutorial -dll_append "$BUILD/libessla.so" -essla_summary "${@:2}" > actual 2> summary
  local status=$?
  cat summary
  diff expected actual && [ "$status" = 0 ] && grep -qE "^essla mult (.* )?$1=[1-9]" summary
}

while read -r ranks tutorial package options; do
  program=$PWD/${tutorial//\//-}
  name="$tutorial on $ranks with $options"
  rm -f expected
  if [ "$package" != - ] && ! grep -qw "PETSC_HAVE_$package" "$PETSC_PREFIX/include/petscconf.h"; then
    skip "$tutorial with $package, which this PETSc lacks"
  elif [[ $PETSC_IS_COMPLEX && $tutorial = tao/* ]]; then
    skip "$tutorial, which needs real scalars"
  elif ! record_aij > log 2>&1; then
    if [ "$DEVICE" = cuda ] && grep -q DIVERGED log; then
      skip "$name, which diverges with aijcusparse itself"
    else
      check "$name: AIJ itself fails" sh -c 'cat log expected; false'
    fi
  else
    check "$name: named" agrees "$counter" "${named[@]}"
    check "$name: takeover" agrees "$counter" "${aij[@]}" -essla_takeover
    [ -z "$PETSC_IS_COMPLEX" ] || continue # which is never packed
    check "$name: named, packed" agrees packed "${named[@]}" -mat_essla_pack always
    check "$name: takeover, packed" agrees packed "${aij[@]}" -essla_takeover -mat_essla_pack always
  fi
done < <(grep -v '^#' "$cases")
finish
