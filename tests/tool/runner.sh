#!/usr/bin/env bash
# tests/run sums its scripts' results, and lets no broken script pass.
# shellcheck disable=SC2317 # check calls the functions
runner=$PWD/tests/run
. tests/checks.bash
only_on_cpu

# closes STATUS LINE BODY...: with a script for each body, the runner exits with the status and closes with the line.
closes() {
  local body scripts=()
  for body in "${@:3}"; do
    scripts+=("$PWD/${#scripts[@]}.sh")
    printf '#!/bin/sh\n%s\n' "$body" > "${scripts[-1]}"
    chmod +x "${scripts[-1]}"
  done
  "$runner" "${scripts[@]}" > output
  local status=$?
  cat output
  [[ $status = "$1" && $(tail -n 1 output) = "$2" ]]
}

check "sums" closes 0 '5 passed, 0 failed, 1 skipped' 'echo 2 passed, 0 failed, 1 skipped' 'echo 3 passed, 0 failed'
check "a failure" closes 1 '2 passed, 3 failed, 0 skipped' 'echo 2 passed, 3 failed, 0 skipped'
check "no closing line" closes 1 '0 passed, 1 failed, 0 skipped' 'echo fine'
check "a bad status" closes 1 '2 passed, 1 failed, 0 skipped' 'echo 2 passed, 0 failed, 0 skipped; exit 3'
TEST_TIMEOUT=1 check "a hang" closes 1 '0 passed, 1 failed, 0 skipped' 'exec sleep 100'
finish
