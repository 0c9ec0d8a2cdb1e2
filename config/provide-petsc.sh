#!/usr/bin/env bash
# Provides PETSc on a machine that has none: Debian's packages for root, otherwise a private one in PREFIX.
# Usage: config/provide-petsc.sh PREFIX
set -euo pipefail

prefix=${1:?usage: $0 PREFIX}
echo "No PETSc was found through PETSC_DIR or pkg-config."

if [ "$(id -u)" = 0 ] && command -v apt-get > /dev/null; then
  echo "Installing Debian's packages."
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    build-essential pkg-config zlib1g-dev petsc-dev libsuperlu-dev mpi-default-bin jq '?name(^libpetsc[0-9.]+-dev-examples$)?version(.)'
elif conda=$(command -v micromamba || command -v mamba || command -v conda); then
  echo "Installing conda-forge's in $prefix."
  rm -rf "$prefix"
  "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge 'petsc=*=real*' openmpi pkg-config zlib
  touch "$prefix/.finished"
else
  echo "Building one from source in $prefix, which takes some minutes."
  "$(dirname "$0")/build-petsc.sh" "$prefix" cpu
fi
