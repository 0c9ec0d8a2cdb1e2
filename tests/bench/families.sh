#!/usr/bin/env bash
# The benchmark's generators, and how it judges answers and times.
. tests/checks.bash
only_if_real
only_on_cpu

for name in lap7 var27 var27n fem3 mesh ex56 rmat pruned repeat refinement errors; do
  check "$name" "$BUILD/tests/bench_families" "$name"
done
if [ -n "${ESSLA_MATRICES:-}" ]; then
  check tet "$BUILD/tests/bench_families" tet "$ESSLA_MATRICES"
else
  skip "tet, as there is no mesh"
fi
check "wrong answers are rejected" "$BUILD/tests/bench_judge" reference
check "targets are judged by their rules" "$BUILD/tests/bench_judge" targets
finish
