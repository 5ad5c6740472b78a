#!/usr/bin/env bash
# Mix karaoke parties, with exact references.
#
# Usage: local/mix_parties.sh [options] CLIPS OUT
# The options are those of `pysnid corpus mix-parties`; --help lists them.
exec "$(dirname -- "$0")/../utils/pysnid" corpus mix-parties "$@"
