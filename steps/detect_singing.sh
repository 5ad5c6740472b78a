#!/usr/bin/env bash
# Find the singing, speech, instruments and silence in the recordings of the data directory DATA.
# FEATURES is the output of make_features.sh.
#
# Usage: detect_singing.sh [options] DATA FEATURES OUT
#   --config FILE         settings to use in place of those that FEATURES were made for
#   --regions PATH        annotations that say where there is singing
#   --corrections PATH    corrected annotations, or a project's decisions.json
#   --tier NAME           the ELAN or Praat tier that names the singers
#   --nj N                how many jobs to run (default: one for each core)
#   --cmd RUNNER          the job runner, such as slurm.sh (default: $train_cmd, or run.sh)
options='config regions corrections tier'
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
check_arguments "DATA FEATURES OUT" "$@"

step "$3" data="$1" features="$2"
