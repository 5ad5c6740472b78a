#!/usr/bin/env bash
# Say who sings each clip in the data directory DATA. It writes a table for each MODEL, with every
# singer's score. FEATURES is the output of make_features.sh.
#
# Usage: identify.sh [options] FEATURES DATA MODEL... OUT
#   --closed-set false    allow the answer "unknown"
#   --nj N                how many jobs to run (default: one for each core)
#   --cmd RUNNER          the job runner, such as slurm.sh (default: $train_cmd, or run.sh)
options='closed_set'
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
check_arguments "FEATURES DATA MODEL... OUT" "$@"

models=("${@:3:$#-3}")
step "${!#}" features="$1" data="$2" "${models[@]/#/models=}"
