#!/usr/bin/env bash
# Score another system's answers for the test clips of EXPERIMENT, which prepare_experiment.sh
# wrote. ANSWERS has lines of "clip singer", or is an RTTM. If OUT is exp/NAME/results,
# local/compare.sh puts the result in its table.
#
# Usage: score_answers.sh EXPERIMENT ANSWERS OUT
options=''
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
check_arguments "EXPERIMENT ANSWERS OUT" "$@"

step "$3" experiment="$1" hypothesis="$2"
