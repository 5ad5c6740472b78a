#!/usr/bin/env bash
# Find and count the singers from embeddings of windows, as tune_xvectors.sh has tuned it.
#
# Usage: cluster_xvectors.sh [--nj N] [--cmd RUNNER] [--fuse true] [--num-singers N]
#                            [--min-singers N] [--max-singers N] [--reco2num-spk FILE]
#                            DATA FEATURES DCAP XVECTOR_SCP TUNING OUT
options='fuse num_singers min_singers max_singers reco2num_spk'
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
[ $# -eq 6 ] || option_error "expected DATA FEATURES DCAP XVECTOR_SCP TUNING OUT"

step "$6" data="$1" features="$2" answers="$3" xvectors="$4" config="$5/tuned.conf"
