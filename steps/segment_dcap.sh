#!/usr/bin/env bash
# Segment the singing by BIC with 41 penalties, and count the votes for each boundary. SOUNDS is the
# output of detect_singing.sh.
#
# Usage: segment_dcap.sh [options] DATA FEATURES SOUNDS OUT
#   --config FILE         settings to use in place of those that FEATURES were made for
#   --nj N                how many jobs to run (default: one for each core)
#   --cmd RUNNER          the job runner, such as slurm.sh (default: $train_cmd, or run.sh)
options='config'
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
check_arguments "DATA FEATURES SOUNDS OUT" "$@"

step "$4" data="$1" features="$2" answers="$3"
