#!/usr/bin/env bash
# Tune a diarization method on the annotated recordings in DEV, and write OUT/tuned.conf. It refits
# the default method's scorer, chooses the penalties and S0 of the paper's, or tries the candidates
# of your own.
#
# Usage: tune.sh [options] DEV FEATURES OUT
#   --cmd RUNNER          the job runner, such as slurm.sh (default: $train_cmd, or run.sh)
options=''
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
check_arguments "DEV FEATURES OUT" "$@"

step "$3" data="$1" features="$2"
