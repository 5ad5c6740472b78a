#!/usr/bin/env bash
# Write rttm, uem, turns.tsv, a timeline picture for each recording, and the report.
#
# Usage: write_results.sh [--nj N] [--cmd RUNNER] [--format eaf,textgrid,audacity,csv]
#                         [--corrections PATH] [--tier NAME] DATA TURNS OUT
set -euo pipefail
utils=$(dirname -- "$0")/../utils
nj='' cmd='' format='' corrections='' tier=''
# shellcheck source=utils/parse_options.sh
. "$utils/parse_options.sh"
[ $# -eq 3 ] || option_error "expected DATA TURNS OUT"

exec "$utils/run_step.sh" --nj "$nj" --cmd "$cmd" write_results "$3" \
  data="$1" answers="$2" formats="$format" corrections="$corrections" tier="$tier"
