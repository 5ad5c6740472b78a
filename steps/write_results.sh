#!/usr/bin/env bash
# Write rttm, uem, turns.tsv, items.csv, a timeline picture for each recording, and the report.
#
# Usage: write_results.sh [--nj N] [--cmd RUNNER] [--format eaf,textgrid,audacity,csv,cue]
#                         [--corrections PATH] [--tier NAME] [--analysis-cache DIR] DATA TURNS OUT
options='format corrections tier analysis_cache'
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
[ $# -eq 3 ] || option_error "expected DATA TURNS OUT"

step "$3" data="$1" answers="$2"
