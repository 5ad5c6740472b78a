#!/usr/bin/env bash
# Score another diarizer's RTTM against the rttm in the data directory DATA. If OUT is
# exp/NAME/scores, local/compare.sh puts the result in its table.
#
# Usage: score_rttm.sh DATA RTTM OUT
options=''
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
check_arguments "DATA RTTM OUT" "$@"

step "$3" data="$1" hypothesis="$2"
