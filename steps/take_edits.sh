#!/usr/bin/env bash
# Take the edits made in a folder of results, and any corrections, into RESULTS/decisions.json.
#
# Usage: take_edits.sh [--corrections PATH] [--tier NAME] DATA RESULTS
# The other steps take that file as their --corrections. It is not made while it would be empty.
options='corrections tier'
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
[ $# -eq 2 ] || option_error "expected DATA RESULTS"

[ -e "$2" ] || [ -n "${corrections:-}" ] || exit 0
exec "$utils/pysnid" step take-edits data="$1" out="$2" \
  corrections="${corrections:-}" tier="${tier:-}"
