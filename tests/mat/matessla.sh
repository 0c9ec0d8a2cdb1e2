#!/usr/bin/env bash
# MATESSLA's tests in C, on 1 to 3 ranks, and SpAMM's balance on 8.
# shellcheck source=tests/checks.bash
. "$(dirname "$0")/../checks.bash"

run() { run_counted matessla "$@"; }

matrices=()
if [ -n "${ESSLA_MATRICES:-}" ]; then matrices=(-matrices "$ESSLA_MATRICES"); else skip "the real matrices, as ESSLA_MATRICES is not set"; fi

run 1 "${matrices[@]}"
run 2
run 3 -suites products,dense,reuse,sddmm,spgemm,precision,spamm "${matrices[@]}"
[ "$DEVICE" = cuda ] || for format in coo csc; do run 2 -suites spgemm -mat_essla_product_format $format; done
run 8 -suites spamm
finish
