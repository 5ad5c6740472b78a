#!/usr/bin/env bash
# Score TURNS against the rttm in the data directory DATA. It also compares the boundaries of DCAP
# with those of the best single penalty. TURNS is the output of cluster_singers.sh, name_singers.sh
# or link_singers.sh.
#
# Usage: score.sh [options] DATA FEATURES TURNS OUT
#   --config FILE         settings to use in place of those that FEATURES were made for
#   --nj N                how many jobs to run (default: one for each core)
#   --cmd RUNNER          the job runner, such as slurm.sh (default: $train_cmd, or run.sh)
options='config'
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
check_arguments "DATA FEATURES TURNS OUT" "$@"

step "$4" data="$1" features="$2" answers="$3"
