#!/usr/bin/env bash
# Tune a threshold on embeddings of windows or, with --fuse true, their weight in our scorer.
#
# Usage: tune_xvectors.sh [--cmd RUNNER] [--fuse true] DEV FEATURES XVECTOR_SCP OUT
options='fuse'
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
[ $# -eq 4 ] || option_error "expected DEV FEATURES XVECTOR_SCP OUT"

step "$4" data="$1" features="$2" xvectors="$3"
