#!/usr/bin/env bash
OMP_WAIT_POLICY=passive exec "$BUILD/tests/model-choices" "$DEVICE"
