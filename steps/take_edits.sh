#!/usr/bin/env bash
# Take the edits that you have made in a folder of results into RESULTS/decisions.json. The other
# steps accept that file as their --corrections. It is not written while it would be empty.
#
# Usage: take_edits.sh [options] DATA RESULTS
#   --corrections PATH    also take in these corrected annotations
#   --tier NAME           the ELAN or Praat tier that names the singers
options='corrections tier'
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
check_arguments "DATA RESULTS" "$@"

[ -e "$2" ] || [ -n "${corrections:-}" ] || exit 0
exec "$utils/pysnid" step take-edits data="$1" out="$2" \
  corrections="${corrections:-}" tier="${tier:-}"
