#!/usr/bin/env bash
# Generate the synthetic voices for the demo of a recipe. TASK is identification or diarization.
#
# Usage: make_demo.sh TASK OUT
options=''
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
check_arguments "TASK OUT" "$@"

step "$2" task="$1"
