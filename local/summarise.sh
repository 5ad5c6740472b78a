#!/usr/bin/env bash
# Write the table, figures and report of the identification experiment. CLIPS is the data directory
# of the clips, and each DECISIONS is the output of identify.sh for one fold.
#
# Usage: summarise.sh EXPERIMENT CLIPS DECISIONS... OUT
options=''
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
check_arguments "EXPERIMENT CLIPS DECISIONS... OUT" "$@"

folds=("${@:3:$#-3}")
step "${!#}" experiment="$1" data="$2" "${folds[@]/#/decisions=}"
