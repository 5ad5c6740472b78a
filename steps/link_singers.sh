#!/usr/bin/env bash
# Give each singer one label in all the recordings, by their voices alone.
#
# Usage: link_singers.sh [--nj N] [--cmd RUNNER] [--config FILE] [--analysis-cache DIR]
#                        DATA TURNS OUT
# The configuration is the diarizer's, such as its method.conf, and names the voice model.
# write_results.sh adds what people have decided, and writes singers.csv in its folder and in OUT.
options='config analysis_cache'
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
[ $# -eq 3 ] || option_error "expected DATA TURNS OUT"

step "$3" data="$1" answers="$2"
