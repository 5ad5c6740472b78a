#!/usr/bin/env bash
# Put the test clips of an experiment over backing: that of the corpus, or else generated.
#
# Usage: add_backing.sh [--nj N] [--cmd RUNNER] EXPERIMENT OUT
set -euo pipefail
utils=$(dirname -- "$0")/../utils
nj='' cmd=''
# shellcheck source=utils/parse_options.sh
. "$utils/parse_options.sh"
[ $# -eq 2 ] || option_error "expected EXPERIMENT OUT"

exec "$utils/run_step.sh" --nj "$nj" --cmd "$cmd" add_backing "$2" experiment="$1"
