#!/usr/bin/env bash
# It writes a file, so it runs in a folder of its own.
# shellcheck source=tests/checks.bash
. "$(dirname "$0")/../checks.bash"
"$BUILD/tests/model-profile" "$DEVICE"
