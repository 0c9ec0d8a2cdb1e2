#!/usr/bin/env bash
# make test-all: the variants of PETSc and MPI that .ci/run has no time for. As root on Debian 12, with micromamba on PATH.
# shellcheck disable=SC2317 # stage calls the functions
# shellcheck source=config/stages.bash
. "$(dirname "$0")/stages.bash"
debian=/usr/lib/petscdir
system=$(gcc -dumpmachine)

# The core's tests would only repeat themselves. Installing builds everything twice more.
petsc_tests=$(echo tests/!($core_folders|install|trilinos)/*.sh)

install_packages() {
  install_debian libpetsc64-real3.18-dev libpetsc-complex3.18-dev libpetsc3.18-dev-examples && install_conda "$work/petsc-mpich" mpich petsc4py
}

# variant TITLE FOLDER PETSC_DIR
variant() {
  stage "$1" make test BUILD="$work/$2" PETSC_DIR="$3" TRILINOS=0 TESTS="$petsc_tests"
}

stage "Packages" install_packages
variant "64-bit indices" wide "$debian/petsc64-3.18/$system-real"
variant "Complex scalars" complex "$debian/petsc3.18/$system-complex"
variant "conda-forge's PETSc with MPICH" mpich "$work/petsc-mpich"
finish
