#!/usr/bin/env bash
# Tune the range of penalties, S0 and any clustering penalty, and write OUT/tuned.conf.
#
# Usage: tune.sh [--cmd RUNNER] DEV FEATURES OUT
set -euo pipefail
utils=$(dirname -- "$0")/../utils
nj='' cmd=''
# shellcheck source=utils/parse_options.sh
. "$utils/parse_options.sh"
[ $# -eq 3 ] || option_error "expected DEV FEATURES OUT"

exec "$utils/run_step.sh" --nj "$nj" --cmd "$cmd" tune "$3" data="$1" features="$2"
