#!/usr/bin/env bash
# Put the names of the people in MODEL on their turns. TURNS is the output of cluster_singers.sh.
#
# Usage: name_singers.sh [options] DATA MODEL TURNS OUT
#   --analysis-cache DIR  the folder of analyses that several steps share
#   --nj N                how many jobs to run (default: one for each core)
#   --cmd RUNNER          the job runner, such as slurm.sh (default: $train_cmd, or run.sh)
options='analysis_cache'
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
check_arguments "DATA MODEL TURNS OUT" "$@"

step "$4" data="$1" singers="$2" answers="$3"
