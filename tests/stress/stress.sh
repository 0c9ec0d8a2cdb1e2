#!/usr/bin/env bash
# Failing allocations, repeated runs, and a random walk beside an AIJ twin.
# shellcheck source=tests/checks.bash
. "$(dirname "$0")/../checks.bash"

runs=2 steps=400
if [ "${ESSLA_SLOW_TESTS:-}" = 1 ]; then runs=50 steps=25000; else skip "50 runs and 100,000 steps, as ESSLA_SLOW_TESTS is not 1"; fi

run_counted stress 1 -runs $runs -steps $steps
# Ranks that share a GPU take turns on it, and some activities then take minutes each.
if [[ $DEVICE = cpu || ${ESSLA_SLOW_TESTS:-} = 1 ]]; then
  run_counted stress 2 -suites allocations
else
  skip "failing allocations on 2 ranks, as ESSLA_SLOW_TESTS is not 1"
fi
run_counted stress 2 -suites walk -steps $steps
for ranks in 3 4; do crawls_on $ranks || run_counted stress $ranks -suites walk -steps $steps; done
finish
