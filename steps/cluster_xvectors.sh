#!/usr/bin/env bash
# Find and count the singers from your embeddings of windows. SEGMENTS is the output of
# segment_dcap.sh, and TUNING is that of tune_xvectors.sh.
#
# Usage: cluster_xvectors.sh [options] DATA FEATURES SEGMENTS XVECTOR_SCP TUNING OUT
#   --fuse true           use the embeddings together with our scorer, and not alone
#   --num-singers N       how many singers each recording has
#   --min-singers N       the fewest singers that a recording can have
#   --max-singers N       the most singers that a recording can have
#   --reco2num-spk FILE   a table with each recording's number of singers
#   --nj N                how many jobs to run (default: one for each core)
#   --cmd RUNNER          the job runner, such as slurm.sh (default: $train_cmd, or run.sh)
options='fuse num_singers min_singers max_singers reco2num_spk'
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
check_arguments "DATA FEATURES SEGMENTS XVECTOR_SCP TUNING OUT" "$@"

step "$6" data="$1" features="$2" answers="$3" xvectors="$4" config="$5/tuned.conf"
