#!/usr/bin/env bash
# Cut a night into tagged tracks, or recut it after edits to OUT/tracks.csv.
#
# Usage: make_tracks.sh [--voice-model campplus|builtin|FILE] MODEL AUDIO OUT
options='voice_model'
voice_model=''
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
[ $# -eq 3 ] || option_error "expected MODEL AUDIO OUT"

# No later stage reads the tracks, so there is nothing to check when this one is skipped.
[ -n "${PYSNID_SKIPPED_STAGE:-}" ] ||
  exec "$utils/pysnid" tracks --voice-model="$voice_model" --singers="$1" --out="$3" -- "$2"
