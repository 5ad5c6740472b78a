#!/usr/bin/env bash
# Compare the scores in the folder SYSTEM, such as exp/default, with those of every folder beside
# it. The table has bootstrap intervals and paired differences.
#
# Usage: compare.sh [options] SYSTEM OUT
#   --units WORD          what is resampled: recordings (the default) or singers
options='units'
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
check_arguments "SYSTEM OUT" "$@"

step "$2" baseline="$1"
