#!/usr/bin/env bash
# Cut a night into tagged tracks, with the singers that MODEL knows. After you have edited
# OUT/tracks.csv, run it again to cut them anew.
#
# Usage: make_tracks.sh [options] MODEL AUDIO OUT
#   --voice-model NAME    campplus, builtin, or the path of an ONNX file
options='voice_model'
voice_model=''
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
check_arguments "MODEL AUDIO OUT" "$@"

exec "$utils/pysnid" tracks --voice-model="$voice_model" --singers="$1" --out="$3" -- "$2"
