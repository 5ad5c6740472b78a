#!/usr/bin/env bash
# Cut a data directory into DIR/splitN/1 to DIR/splitN/N, of about the same duration.
#
# Usage: utils/split_data.sh [--per-utt] DIR N
# With --per-utt, a speaker may be in several parts, and the parts go to DIR/splitNutt.
set -euo pipefail
. "$(dirname "$0")/environment.sh"

command=(pysnid data split)
if [ "${1:-}" = --per-utt ]; then
  command+=("$1")
  shift
fi
. "$root/utils/parse_options.sh"
check_arguments "DIR N" "$@"

exec "${command[@]}" -- "$1" "$2"
