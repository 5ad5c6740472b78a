#!/usr/bin/env bash
# Refit our scorer's calibration, or tune the paper's penalties and S0, and write OUT/tuned.conf.
#
# Usage: tune.sh [--cmd RUNNER] DEV FEATURES OUT
options=''
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
[ $# -eq 3 ] || option_error "expected DEV FEATURES OUT"

step "$3" data="$1" features="$2"
