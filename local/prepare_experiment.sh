#!/usr/bin/env bash
# Write the data directories of the identification experiment: its folds, and the draws of J sung
# clips. Give either --corpus, or --test with --enroll, --adapt or both.
#
# Usage: prepare_experiment.sh [options] OUT
#   --corpus DIR          RAVDESS, MIR-1K, or a folder that holds speech/ and singing/
#   --enroll SRC          each person's speech
#   --adapt SRC           each person's singing, to learn from
#   --test SRC            the sung clips to identify
#   --dev SRC             more singing by the same people, to calibrate on
#   --draws N             how many times to draw the J clips (default: 3)
#   --seed N              the seed of those draws (default: 0)
#   --channel N           use this channel alone, counting from 0
options='corpus enroll adapt test dev draws seed channel'
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
check_arguments "OUT" "$@"

step "$1"
