#!/usr/bin/env bash
# Put the names of enrolled people on their turns.
#
# Usage: name_singers.sh [--nj N] [--cmd RUNNER] DATA MODEL TURNS OUT
set -euo pipefail
utils=$(dirname -- "$0")/../utils
nj='' cmd=''
# shellcheck source=utils/parse_options.sh
. "$utils/parse_options.sh"
[ $# -eq 4 ] || option_error "expected DATA MODEL TURNS OUT"

exec "$utils/run_step.sh" --nj "$nj" --cmd "$cmd" name_singers "$4" \
  data="$1" singers="$2" answers="$3"
