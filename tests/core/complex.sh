#!/usr/bin/env bash
# More threads than cores must not spin.
OMP_WAIT_POLICY=passive exec "$BUILD/tests/core-complex" "$DEVICE"
