#!/usr/bin/env bash
# ESSLA from petsc4py, Fortran and DOLFINx. PYTHON names the interpreter that has this PETSc's petsc4py.
# shellcheck disable=SC2317 # check calls the functions
here=$PWD/tests/callers
. tests/checks.bash
only_on_cpu
export PETSC_DIR=$PETSC_PREFIX XDG_CACHE_HOME=$PWD/cache OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

# shows RANKS PATTERN... -- COMMAND...: each pattern matches a line of its output, under essla run.
shows() {
  local ranks=$1 patterns=()
  while shift && [ "$1" != -- ]; do patterns+=("$1"); done
  on_ranks "$ranks" "$BUILD/essla" run -essla_summary -options_left 0 "${before[@]}" "$@" > output 2>&1
  local status=$?
  cat output
  for pattern in "${patterns[@]}"; do grep -qE -- "$pattern" output || { echo "nothing matches $pattern"; return 1; }; done
  return "$status"
}

# drives NAME COMMAND...
drives() {
  local name=$1 before=(-ksp_view -ksp_rtol 1e-11)
  shift
  for ranks in 1 2; do
    check "$name with -mat_type essla on $ranks" shows $ranks 'solved$' 'type: ...aijessla' 'essla mult calls=[1-9]' -- "$@" -mat_type essla
    [ -z "$PETSC_IS_COMPLEX" ] || continue
    check "$name with -ksp_type essla on $ranks" shows $ranks 'solved$' '^  type: essla' -- "$@" -ksp_type essla -pc_type jacobi
    check "$name with -pc_type essla on $ranks" shows $ranks 'solved$' '^  type: essla' -- "$@" -ksp_type cg -pc_type essla
  done
}

# has_module MODULE: Python imports it, on the PETSc that ESSLA was built for. It cannot load a sanitized plugin.
has_module() {
  [ -z "$SANITIZERS" ] || return
  "$python" -c "import $1; from petsc4py import PETSc; print(open('/proc/self/maps').read())" 2> /dev/null |
    grep -qF "$(realpath "$(ldd "$BUILD/libessla.so" | awk '/libpetsc/ { print $3 }')")"
}

python=${PYTHON:-$PETSC_PREFIX/bin/python3}
[ -x "$python" ] || python=/usr/bin/python3
if has_module petsc4py; then drives petsc4py "$python" "$here/solve.py"; else skip "petsc4py, which $python lacks for this build"; fi

if [ -z "$PETSC_IS_COMPLEX" ] && has_module dolfinx; then
  before=(-essla_takeover)
  for ranks in 1 2; do
    check "DOLFINx with -essla_takeover on $ranks" \
      shows $ranks '^...aij solved$' 'essla mult calls=[1-9]' 'essla spgemm calls=[1-9]' -- "$python" "$here/poisson_dolfinx.py"
  done
else
  skip "DOLFINx, which $python lacks for this build"
fi

# A Fortran module opens only in the compiler that made it.
echo 'use petscksp; end' > probe.F90
# shellcheck disable=SC2086 # each variable holds several words
if [ -n "$PETSC_FC" ] && $PETSC_FC ${PETSC_CFLAGS//-isystem /-I} -fsyntax-only probe.F90 2> /dev/null; then
  check "the Fortran program builds" $PETSC_FC $SANITIZERS -ffree-line-length-none ${PETSC_CFLAGS//-isystem /-I} "$here/solve.F90" $PETSC_LIBS -o solve
  drives Fortran ./solve
else
  skip "Fortran, as no compiler here reads this PETSc's modules"
fi
finish
