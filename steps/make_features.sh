#!/usr/bin/env bash
# Compute the features of a method: a data directory with a feats.scp for each front end.
#
# Usage: make_features.sh [--nj N] [--cmd RUNNER] [--method NAME] [--config FILE]
#                         [--test-only true] identification|diarization DATA FEATURES
set -euo pipefail
utils=$(dirname -- "$0")/../utils
nj='' cmd='' method='' config='' test_only=''
# shellcheck source=utils/parse_options.sh
. "$utils/parse_options.sh"
[ $# -eq 3 ] || option_error "expected TASK DATA FEATURES"

exec "$utils/run_step.sh" --nj "$nj" --cmd "$cmd" make_features "$3" \
  task="$1" data="$2" method="$method" config="$config" test_only="$test_only"
