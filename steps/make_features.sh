#!/usr/bin/env bash
# Compute the features of a method: a data directory with a feats.scp for each front end.
#
# Usage: make_features.sh [--nj N] [--cmd RUNNER] [--method NAME] [--config FILE]
#                         [--sound-model FILE] [--encoder DIR|none] [--test-only true]
#                         [--voice-model campplus|builtin|FILE] [--own-features true]
#                         [--analysis-cache DIR] [--singers MODEL] [--link true] [--report true]
#                         identification|diarization|tuning DATA FEATURES
# The last three options put what naming, linking and the page need in the cache, from one decode.
options='method config sound_model voice_model encoder test_only own_features'
options+=' analysis_cache singers link report'
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
[ $# -eq 3 ] || option_error "expected TASK DATA FEATURES"

step "$3" task="$1" data="$2"
