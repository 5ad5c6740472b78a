#!/usr/bin/env bash
# Find who sings when, and how many singers there are. FEATURES is the output of make_features.sh,
# and SEGMENTS is that of segment_dcap.sh.
#
# Usage: cluster_singers.sh [options] DATA FEATURES SEGMENTS OUT
#   --config FILE         settings to use in place of those that FEATURES were made for
#   --corrections PATH    corrected annotations, or a project's decisions.json
#   --tier NAME           the ELAN or Praat tier that names the singers
#   --num-singers N       how many singers each recording has
#   --min-singers N       the fewest singers that a recording can have
#   --max-singers N       the most singers that a recording can have
#   --reco2num-spk FILE   a table with each recording's number of singers
#   --analysis-cache DIR  the folder of analyses that several steps share
#   --nj N                how many jobs to run (default: one for each core)
#   --cmd RUNNER          the job runner, such as slurm.sh (default: $train_cmd, or run.sh)
options='config corrections tier num_singers min_singers max_singers reco2num_spk analysis_cache'
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
check_arguments "DATA FEATURES SEGMENTS OUT" "$@"

step "$4" data="$1" features="$2" answers="$3"
