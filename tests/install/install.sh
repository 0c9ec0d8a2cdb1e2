#!/usr/bin/env bash
# Installs from the tarball and from a git URL, removes the sources, and uses what is left.
# shellcheck disable=SC2317,SC2046,SC2086 # check calls the functions, and flags are lists of words
root=$PWD
. tests/checks.bash
only_on_cpu
unset MAKEFLAGS MAKELEVEL SUPERLU_LIBS
cp "$root"/tests/install/{core.c,CMakeLists.txt} "$root/tests/mat/application.c" .
build=(make --silent -j"$(nproc)" PETSC_DIR="$PETSC_PREFIX" BUILD=build CUDA=0 CFLAGS=-O0)
unset BUILD

from_tarball() {
  make --silent -C "$root" dist BUILD="$PWD" && tar -xf essla-*.tar.gz &&
    "${build[@]}" -C essla-*/ install PREFIX=/opt/essla DESTDIR="$PWD/staged files" && mv "staged files/opt/essla" tarball && rm -r essla-*
}

# shellcheck disable=SC2088 # the tilde is for make, as sh would leave it
from_git() {
  git clone --quiet "file://$root" clone && HOME=$PWD "${build[@]}" -C clone install PREFIX='~/git' && rm -rf clone
}

runs_essla() {
  "$@" -mat_type essla -essla_summary -use_gpu_aware_mpi 0 > output 2>&1
  cat output
  grep -q '^answer' output && grep -q '^essla mult calls=[1-9]' output
}

# exports LIBRARY HEADER...: exactly the functions that these declare. A complex build lacks some.
exports() {
  nm -D --defined-only --format=just-symbols "$1" | grep -v '^PetscDLLibraryRegister_essla$' | sort > exported
  grep -hE '^(PETSC_EXTERN )?ESSLA_API' "${@:2}" | grep -oE '\w+\(' | tr -d '(' | sort > declared
  if [ "$PETSC_IS_COMPLEX" ]; then ! comm -23 exported declared | grep .; else diff declared exported; fi
}

by_pkg_config() {
  $1 $(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags "$2") "$3.c" $(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --libs "$2") -o "$3"
}

by_cmake() {
  cmake -S . -B cmake -DCMAKE_C_COMPILER="$PETSC_CC" -DCMAKE_PREFIX_PATH="$prefix" && cmake --build cmake && cmake/core
}

check "an application builds without ESSLA" $PETSC_CC $PETSC_CFLAGS application.c $PETSC_LIBS -o plain
check "make dist, then make install with DESTDIR" from_tarball
prefix=$PWD/tarball
check "essla run" runs_essla on_ranks 2 "$prefix/bin/essla" run -- ./plain
check "-dll_append" runs_essla ./plain -dll_append "$prefix/lib/libessla.so"
check "the plugin exports the public functions alone" exports "$prefix/lib/libessla.so" "$prefix"/include/*.h
check "so does the core" exports "$prefix/lib/libessla-core.so" "$prefix"/include/essla*.h
check "both names carry a version" test "$(readelf -d "$prefix"/lib/libessla{,-core}.so | grep -c 'SONAME.*\.so\.[0-9]*]')" = 2
check "the core needs neither PETSc nor MPI" test "$(ldd "$prefix/lib/libessla-core.so" | grep -ci 'petsc\|mpi')" = 0
check "pkg-config, for the core" by_pkg_config "$CC" essla-core core
check "the core multiplies" ./core
check "pkg-config, for an application" by_pkg_config "$PETSC_CC" essla application
check "linking is enough" runs_essla ./application
if command -v cmake > /dev/null; then
  check "CMake" by_cmake
  check "linking by CMake is enough" runs_essla cmake/application
else
  skip "the CMake package, as there is no cmake"
fi

if [ -e "$root/.git" ]; then
  check "make install from a git URL" from_git
  check "essla run, from there" runs_essla git/bin/essla run -- ./plain
else
  skip "a git URL, as these sources are not a repository"
fi
finish
