#!/usr/bin/env bash
OMP_STACKSIZE=128K OMP_WAIT_POLICY=passive exec "$BUILD/tests/spmm-cpu" "$DEVICE"
