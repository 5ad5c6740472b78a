#!/usr/bin/env bash
# Give each singer one label in all the recordings, by their voices alone. TURNS is the output of
# cluster_singers.sh or name_singers.sh. Later, write_results.sh adds what people have decided, and
# writes singers.csv in its own folder and in OUT.
#
# Usage: link_singers.sh [options] DATA TURNS OUT
#   --config FILE         the diarizer's method.conf, which names the voice model
#   --analysis-cache DIR  the folder of analyses that several steps share
#   --nj N                how many jobs to run (default: one for each core)
#   --cmd RUNNER          the job runner, such as slurm.sh (default: $train_cmd, or run.sh)
options='config analysis_cache'
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
check_arguments "DATA TURNS OUT" "$@"

step "$3" data="$1" answers="$2"
