#!/usr/bin/env bash
# Mix recordings in which singers take turns, with an exact reference.
#
# Usage: local/mix_turns.sh [options] CLIPS OUT
# The options are those of `pysnid corpus mix-turns`; --help lists them.
exec "$(dirname -- "$0")/../utils/pysnid" corpus mix-turns "$@"
