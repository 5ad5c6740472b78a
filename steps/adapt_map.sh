#!/usr/bin/env bash
# Adapt a model to sung clips by MAP. The model that is adapted to .../NAME is written to OUT/NAME.
# FEATURES is the output of make_features.sh, and each DATA is a data directory.
#
# Usage: adapt_map.sh [options] FEATURES MODEL DATA... OUT
#   --nj N                how many jobs to run (default: one for each core)
#   --cmd RUNNER          the job runner, such as slurm.sh (default: $train_cmd, or run.sh)
options=''
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
check_arguments "FEATURES MODEL DATA... OUT" "$@"

sets=("${@:3:$#-3}")
step "${!#}" features="$1" model="$2" "${sets[@]/#/data=}"
