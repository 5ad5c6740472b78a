#!/usr/bin/env bash
# Set the scores in exp/SYSTEM beside those of every other system in exp, with bootstrap intervals.
#
# Usage: compare.sh [--units recordings|singers] exp/SYSTEM OUT
options='units'
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
[ $# -eq 2 ] || option_error "expected exp/SYSTEM OUT"

step "$2" baseline="$1"
