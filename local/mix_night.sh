#!/usr/bin/env bash
# Mix a karaoke night, with an exact reference.
#
# Usage: local/mix_night.sh [options] CLIPS OUT
# The options are those of `pysnid corpus mix-night`; --help lists them.
exec "$(dirname -- "$0")/../utils/pysnid" corpus mix-night "$@"
