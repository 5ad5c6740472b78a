#!/usr/bin/env bash
# Report every problem in a data directory, and anything in it that Kaldi would refuse.
#
# Usage: utils/validate_data_dir.sh [--no-feats] [--no-text] [--no-wav] [--no-spk-sort] DIR
# With --no-spk-sort, what only Kaldi would refuse is a warning. The other switches change
# nothing, since wav.scp is the one table that is required.
set -euo pipefail
. "$(dirname "$0")/environment.sh"

command=(pysnid data validate --strict)
while [[ ${1:-} =~ ^--(no-feats|no-text|no-wav|no-spk-sort|non-print)$ ]]; do
  [ "$1" != --no-spk-sort ] || command=(pysnid data validate)
  shift
done
. "$root/utils/parse_options.sh"
check_arguments "DIR" "$@"

exec "${command[@]}" -- "$1"
