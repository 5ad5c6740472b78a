#!/usr/bin/env bash
# Write the data directories of the identification experiment: folds, and draws of J clips.
#
# Usage: prepare_experiment.sh [--draws N] [--seed N] [--channel N]
#                              (--corpus DIR | [--enroll SRC] [--adapt SRC] --test SRC) OUT
set -euo pipefail
utils=$(dirname -- "$0")/../utils
nj='' cmd='' corpus='' enroll='' adapt='' test='' draws='' seed='' channel=''
# shellcheck source=utils/parse_options.sh
. "$utils/parse_options.sh"
[ $# -eq 1 ] || option_error "expected OUT"

exec "$utils/run_step.sh" --nj "$nj" --cmd "$cmd" prepare_experiment "$1" \
  corpus="$corpus" enroll="$enroll" adapt="$adapt" test="$test" \
  draws="$draws" seed="$seed" channel="$channel"
