#!/usr/bin/env bash
# Put the test clips of an experiment over a backing track. It uses the corpus's own mixes if there
# are any, and otherwise generates the backing.
#
# Usage: add_backing.sh [options] EXPERIMENT OUT
#   --nj N                how many jobs to run (default: one for each core)
#   --cmd RUNNER          the job runner, such as slurm.sh (default: $train_cmd, or run.sh)
options=''
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
check_arguments "EXPERIMENT OUT" "$@"

step "$2" experiment="$1"
