#!/usr/bin/env bash
# Choose the threshold at which to cluster your embeddings of windows, on the annotated recordings
# in DEV.
#
# Usage: tune_xvectors.sh [options] DEV FEATURES XVECTOR_SCP OUT
#   --fuse true           fit the weight of the embeddings in our scorer instead
#   --cmd RUNNER          the job runner, such as slurm.sh (default: $train_cmd, or run.sh)
options='fuse'
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
check_arguments "DEV FEATURES XVECTOR_SCP OUT" "$@"

step "$4" data="$1" features="$2" xvectors="$3"
