#!/usr/bin/env bash
# Write the table, figure, confusion matrix and report of the identification experiment.
#
# Usage: summarise.sh EXPERIMENT CLIPS DECISIONS... OUT
set -euo pipefail
utils=$(dirname -- "$0")/../utils
nj='' cmd=''
# shellcheck source=utils/parse_options.sh
. "$utils/parse_options.sh"
[ $# -ge 4 ] || option_error "expected EXPERIMENT CLIPS DECISIONS... OUT"

folds=("${@:3:$#-3}")
exec "$utils/run_step.sh" --nj "$nj" --cmd "$cmd" summarise "${!#}" \
  experiment="$1" data="$2" "${folds[@]/#/decisions=}"
