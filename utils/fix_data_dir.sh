#!/usr/bin/env bash
# Sort a data directory's tables and make them agree. The old ones are kept in DIR/.backup/N.
#
# Usage: utils/fix_data_dir.sh DIR
set -euo pipefail
. "$(dirname "$0")/environment.sh"

. "$root/utils/parse_options.sh"
check_arguments "DIR" "$@"

exec pysnid data fix -- "$1"
