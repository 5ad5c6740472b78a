#!/usr/bin/env bash
# Report every problem in a data directory, and anything in it that Kaldi would refuse.
#
# Usage: utils/validate_data_dir.sh [--no-feats] [--no-text] [--no-wav] [--no-spk-sort] DIR
# Kaldi's switches are accepted and change nothing: only wav.scp is ever required.
set -euo pipefail
. "$(dirname "$0")/environment.sh"

while [[ ${1:-} =~ ^--(no-feats|no-text|no-wav|no-spk-sort|non-print)$ ]]; do shift; done
. "$root/utils/parse_options.sh"
[ $# -eq 1 ] || option_error "expected DIR"

exec pysnid data validate --strict -- "$1"
