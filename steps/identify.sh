#!/usr/bin/env bash
# Say who sings each clip, and write the score of every singer, with each model in turn.
#
# Usage: identify.sh [--nj N] [--cmd RUNNER] [--closed-set false] FEATURES DATA MODEL... OUT
set -euo pipefail
utils=$(dirname -- "$0")/../utils
nj='' cmd='' closed_set=''
# shellcheck source=utils/parse_options.sh
. "$utils/parse_options.sh"
[ $# -ge 4 ] || option_error "expected FEATURES DATA MODEL... OUT"

models=("${@:3:$#-3}")
exec "$utils/run_step.sh" --nj "$nj" --cmd "$cmd" identify "${!#}" \
  features="$1" data="$2" closed_set="$closed_set" "${models[@]/#/models=}"
