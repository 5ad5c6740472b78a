#!/usr/bin/env bash
# Write a corpus as a data directory, with trials_songs and, if it has speech, trials_speech.
#
# Usage: make_trials.sh [--most N] [--seed N] CORPUS OUT
# Each list has at most N target and N nontarget trials (20000), drawn at random.
options='most seed'
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
[ $# -eq 2 ] || option_error "expected CORPUS OUT"

step "$2" corpus="$1"
