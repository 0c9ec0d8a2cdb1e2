# shellcheck shell=bash
# Sourced by .ci/run and config/test-all.sh: installing PETSc's variants, and adding up the tests of several builds.
set -uo pipefail
shopt -s extglob
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

unset PETSC_DIR PETSC_ARCH DEVICE
MAKEFLAGS="-j$(nproc) --silent --keep-going WERROR=1"
export MAKEFLAGS
work=$PWD/build-ci
passed=0 failed=0 skipped=0
mkdir -p "$work"

# The tests in these link no PETSc.
# shellcheck disable=SC2034 # the scripts use it
core_folders="coarsen|core|model|solve|spamm|spgemm|spmm"

# The builds share the core's objects through ccache.
export PATH=/usr/lib/ccache:$PATH CCACHE_DIR=${CCACHE_DIR:-$work/ccache}

# install_debian PACKAGE...
install_debian() {
  apt-get update -qq &&
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends build-essential gfortran ccache pkg-config zlib1g-dev \
      mpi-default-bin jq libsuperlu-dev "$@"
}

# install_conda PREFIX PACKAGE...: with the newest real PETSc that goes with them.
install_conda() {
  rm -rf "$1" && micromamba create --yes --quiet --prefix "$1" --override-channels --channel conda-forge 'petsc=*=real*' "${@:2}"
}

# stage TITLE COMMAND...: adds up the tests that the command reports, and counts any other failure as one more.
stage() {
  local start=$SECONDS status stage_passed stage_failed stage_skipped

  echo "=== $1"
  "${@:2}" 2>&1 | tee "$work/log" | sed -u 's/^/  | /'
  status=${PIPESTATUS[0]}
  read -r stage_passed stage_failed stage_skipped < <(sed -nE 's/^([0-9]+) passed, ([0-9]+) failed, ([0-9]+) skipped$/\1 \2 \3/p' "$work/log")
  [[ $status = 0 || ${stage_failed:-0} -gt 0 ]] || stage_failed=1
  ((passed += ${stage_passed:-0}, failed += ${stage_failed:-0}, skipped += ${stage_skipped:-0}))
  echo "=== $1: status $status after $((SECONDS - start)) s"
}

finish() {
  echo "$passed passed, $failed failed, $skipped skipped"
  exit $((failed > 0))
}
