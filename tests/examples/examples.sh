#!/usr/bin/env bash
# The examples at small sizes. Each checks its own answer.
# shellcheck disable=SC2317 # check calls the functions
root=$PWD
# shellcheck source=tests/checks.bash
. "$(dirname "$0")/../checks.bash"
only_if_real

export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 PETSC_OPTIONS="-use_gpu_aware_mpi 0 -options_left 0"
dense=dense
[ "$DEVICE" = cpu ] || dense=densecuda

# prints PATTERN RANKS EXAMPLE OPTION...
prints() {
  on_ranks "$2" "$BUILD/examples/$3" "${@:4}" > output 2>&1
  local status=$?
  cat output
  [ $status = 0 ] && grep -qE "$1" output
}

for ranks in 1 2; do
  check "activations on $ranks" prints 'with [6-9][0-9]\.[0-9]% skipped' $ranks activations -tokens 700 -neurons 1000 -outputs 90 -mat_type $dense
done
beam=$root/examples/pde/beam.msh
faster='essla[a-z]* [0-9.]+ s, which is [0-9.]+ times as fast'
for ranks in 1 2; do
  rm -f ./*.vt[su]
  check "poisson on $ranks" prints "$faster" $ranks poisson -n 24 -device "$DEVICE"
  check "elasticity on $ranks" prints "$faster" $ranks elasticity -mesh "$beam" -device "$DEVICE"
  check "allen_cahn on $ranks" prints "$faster" $ranks allen_cahn -n 80 -device "$DEVICE"
  check "each writes VTK on $ranks" test "$(grep -al '<VTKFile' poisson.vts elasticity.vtu allen_cahn.vts | wc -l)" = 3
  check "gcn on $ranks" prints "$faster" $ranks gcn -nodes 901 -features 20 -passes 3 -device "$DEVICE"
  check "pruned on $ranks" prints "$faster" $ranks pruned -width 401 -batch 16 -device "$DEVICE"
  check "surrogate on $ranks" prints "$faster" $ranks surrogate -n 60 -unseen 3 -device "$DEVICE"
done
check "a coarse beam fails its own check" test "$(prints . 1 elasticity -mesh "$beam" -refine 0 | grep -c 'more than 10% off')" = 1
# refuses MESSAGE EXAMPLE OPTION...
refuses() {
  ! prints . 1 "${@:2}" && grep -q -- "$1" output
}
printf '%s\n' "\$MeshFormat" '2.2 0 8' "\$EndMeshFormat" "\$Nodes" 3 '1 0 0 0' '2 1 0 0' '3 0 1 0' "\$EndNodes" "\$Elements" 1 '1 2 0 1 2 3' "\$EndElements" > flat.msh
check "a mesh of triangles" refuses 'not tetrahedra' elasticity -mesh flat.msh
check "no tokens" refuses 'must be positive' activations -tokens 0
check "the demo with most of its matrix dropped" refuses "not aij's" diffusion -n 12 -mat_essla_precision adaptive -mat_essla_tolerance 0.1
check "a network of one node" prints "$faster" 1 gcn -nodes 1 -features 1 -passes 1
check "purification of a chain" prints 'products skipped [6-9][0-9]' 1 purification -n 600 -device "$DEVICE"
if [ "${ESSLA_SLOW_TESTS:-}" = 1 ] && [ -n "${ESSLA_MATRICES:-}" ]; then
  check "purification of a polymer" prints 'products skipped 9' 1 purification -f "$ESSLA_MATRICES"/progress_poly512_H.mtx* -device "$DEVICE"
else
  skip "the polymer's density matrix, as ESSLA_SLOW_TESTS is not 1 or ESSLA_MATRICES is not set"
fi
finish
