#!/usr/bin/env bash
# Builds PETSc from its makers' source release on PyPI and installs it in PREFIX. A finished PREFIX is reused.
# Usage: config/build-petsc.sh PREFIX [cpu|cuda]
set -euo pipefail

version=${PETSC_VERSION:-3.25.4}
prefix=$(realpath -m "${1:?usage: $0 PREFIX [cpu|cuda]}")
device=${2:-cpu}
work=$prefix/source

if [ -e "$prefix/.finished" ]; then
  echo "PETSc is already built in $prefix"
  exit 0
fi

# PETSc's configure insists on NVML, which a toolkit installed from wheels lacks. The header is on PyPI.
# The library is only linked against, since the driver brings the real one.
provide_nvml() {
  python3 -m pip install --quiet --upgrade --target "$work/nvml" 'nvidia-nvml-dev==13.0.*'
  install -D "$work/nvml/nvidia/cu13/include/nvml.h" "$prefix/include/nvml.h"
  mkdir -p "$prefix/lib/stubs"
  grep -oP 'DECLDIR\s+\Knvml\w+' "$prefix/include/nvml.h" | sort -u | sed 's/.*/int &(void) { return 9; }/' |
    cc -shared -fPIC -Wl,-soname,libnvidia-ml.so.1 -x c - -o "$prefix/lib/stubs/libnvidia-ml.so"
  export CPATH=$prefix/include${CPATH:+:$CPATH} LIBRARY_PATH=$prefix/lib/stubs${LIBRARY_PATH:+:$LIBRARY_PATH}
}

options=(--prefix="$prefix" --with-debugging=0 --with-fc=0 --with-x=0 --with-hwloc=0 COPTFLAGS=-O3 CXXOPTFLAGS=-O3)
python3 -m pip --version > /dev/null || { echo "error: fetching PETSc's source needs python3 with pip" >&2; exit 1; }
mkdir -p "$work"

# What the machine lacks, PETSc's configure fetches and builds.
command -v mpicc > /dev/null || options+=(--download-mpich)
echo 'int main(void) { return 0; }' | cc -x c - -llapack -lblas -o /dev/null 2> /dev/null || options+=(--download-f2cblaslapack)

if [ "$device" = cuda ]; then
  nvcc=$(command -v nvcc) || { echo "error: a CUDA PETSc needs nvcc on PATH" >&2; exit 1; }
  toolkit=$(dirname "$(dirname "$nvcc")")
  [ -e "$toolkit/include/nvml.h" ] || provide_nvml
  options+=(--with-cuda=1 --with-cuda-dir="$toolkit" --with-cuda-arch="${CUDA_ARCH:-90}" CUDAOPTFLAGS=-O3)
fi

python3 -m pip download --quiet --no-deps --no-binary petsc --dest "$work" "petsc==$version"
tar -xf "$work/petsc-$version.tar.gz" -C "$work"
cd "$work/petsc-$version"
unset PETSC_DIR PETSC_ARCH MAKEFLAGS
python3 configure "${options[@]}"
make MAKE_NP="$(nproc)" all install
cd "$prefix"
rm -rf "$work"
touch "$prefix/.finished"
