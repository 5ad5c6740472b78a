#!/usr/bin/env bash
# Write the data directories of the identification experiment: folds, and draws of J clips.
#
# Usage: prepare_experiment.sh [--draws N] [--seed N] [--channel N] [--dev SRC]
#                              (--corpus DIR | [--enroll SRC] [--adapt SRC] --test SRC) OUT
options='corpus enroll adapt test dev draws seed channel'
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
[ $# -eq 1 ] || option_error "expected OUT"

step "$1"
