#!/usr/bin/env bash
# Write a corpus as a data directory with lists of verification trials. trials_songs pairs clips
# from different songs. If the corpus has speech, trials_speech pairs that with singing.
#
# Usage: make_trials.sh [options] CORPUS OUT
#   --most N              the most target trials in a list, and the most nontarget (default: 20000)
#   --seed N              the seed for drawing them (default: 0)
options='most seed'
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
check_arguments "CORPUS OUT" "$@"

step "$2" corpus="$1"
