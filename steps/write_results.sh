#!/usr/bin/env bash
# Write rttm, uem, turns.tsv, items.csv, a picture of each recording and the report. TURNS is the
# output of cluster_singers.sh, name_singers.sh or link_singers.sh.
#
# Usage: write_results.sh [options] DATA TURNS OUT
#   --format LIST         also write any of eaf,textgrid,audacity,csv,cue
#   --corrections PATH    also take in these corrected annotations
#   --tier NAME           the ELAN or Praat tier that names the singers
#   --analysis-cache DIR  the folder of analyses that several steps share
#   --nj N                how many jobs to run (default: one for each core)
#   --cmd RUNNER          the job runner, such as slurm.sh (default: $train_cmd, or run.sh)
options='format corrections tier analysis_cache'
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
check_arguments "DATA TURNS OUT" "$@"

step "$3" data="$1" answers="$2"
