#!/usr/bin/env bash
# Train a model of each person in each data directory DATA. The model of .../NAME is written to
# OUT/NAME. Clips count as singing, unless the utt2kind in DATA calls them speech.
#
# Usage: train_gmm.sh [options] FEATURES DATA... OUT
#   --nj N                how many jobs to run (default: one for each core)
#   --cmd RUNNER          the job runner, such as slurm.sh (default: $train_cmd, or run.sh)
options=''
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
check_arguments "FEATURES DATA... OUT" "$@"

sets=("${@:2:$#-2}")
step "${!#}" features="$1" "${sets[@]/#/data=}"
