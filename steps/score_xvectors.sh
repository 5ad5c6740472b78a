#!/usr/bin/env bash
# Identify the clips of one FOLD again, from your embeddings. DECISIONS is the output of identify.sh
# for those clips.
#
# Usage: score_xvectors.sh [options] XVECTOR_SCP FOLD DECISIONS OUT
#   --dev-decisions DIR   the output of identify.sh for the development set, to calibrate on
#   --fuse true           use the embeddings together with our scores, and not alone
options='dev_decisions fuse'
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
check_arguments "XVECTOR_SCP FOLD DECISIONS OUT" "$@"

step "$4" xvectors="$1" fold="$2" decisions="$3"
