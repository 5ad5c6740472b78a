#!/usr/bin/env bash
# Decide the trials in DECISIONS again from embeddings: alone, or fused with the scores there.
#
# Usage: score_xvectors.sh [--dev-decisions DIR] [--fuse true] XVECTOR_SCP FOLD DECISIONS OUT
options='dev_decisions fuse'
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
[ $# -eq 4 ] || option_error "expected XVECTOR_SCP FOLD DECISIONS OUT"

step "$4" xvectors="$1" fold="$2" decisions="$3"
