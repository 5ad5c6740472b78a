#!/usr/bin/env bash
# Give each singer one label in all the recordings, following any edits to OUT/singers.csv.
#
# Usage: link_singers.sh [--nj N] [--cmd RUNNER] DATA TURNS OUT
set -euo pipefail
utils=$(dirname -- "$0")/../utils
nj='' cmd=''
# shellcheck source=utils/parse_options.sh
. "$utils/parse_options.sh"
[ $# -eq 3 ] || option_error "expected DATA TURNS OUT"

exec "$utils/run_step.sh" --nj "$nj" --cmd "$cmd" link_singers "$3" data="$1" answers="$2"
