#!/usr/bin/env bash
# Write the data directory OUT/recordings from SRC, which is an audio file, a folder or a data
# directory.
#
# Usage: prepare_recordings.sh [options] SRC OUT
#   --reference PATH      annotations to score against (default: the rttm of a data directory)
#   --dev SRC             annotated recordings to tune on, which become OUT/dev
#   --tier NAME           the ELAN or Praat tier that names the singers
#   --channel N           use this channel alone, counting from 0
options='reference dev tier channel'
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
check_arguments "SRC OUT" "$@"

step "$2" data="$1"
