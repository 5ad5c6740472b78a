#!/usr/bin/env bash
# Give each singer one label in all the recordings, following any edits to OUT/singers.csv.
#
# Usage: link_singers.sh [--nj N] [--cmd RUNNER] [--corrections PATH] [--analysis-cache DIR]
#                        [--config FILE] DATA TURNS OUT
# The configuration is the diarizer's, such as its method.conf, and names the voice model.
options='config corrections analysis_cache'
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
[ $# -eq 3 ] || option_error "expected DATA TURNS OUT"

step "$3" data="$1" answers="$2"
