#!/usr/bin/env bash
# Write OUT/recordings, and OUT/dev, from a file, a folder or a data directory each.
#
# Usage: prepare_recordings.sh [--reference PATH] [--dev SRC] [--tier NAME] [--channel N] SRC OUT
set -euo pipefail
utils=$(dirname -- "$0")/../utils
nj='' cmd='' reference='' dev='' tier='' channel=''
# shellcheck source=utils/parse_options.sh
. "$utils/parse_options.sh"
[ $# -eq 2 ] || option_error "expected SRC OUT"

exec "$utils/run_step.sh" --nj "$nj" --cmd "$cmd" prepare_recordings "$2" \
  data="$1" reference="$reference" dev="$dev" tier="$tier" channel="$channel"
