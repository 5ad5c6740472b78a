#!/usr/bin/env bash
# Run one step: plan what is left to do, hand that to the job runner, and publish the result.
#
# Usage: run_step.sh [--nj N] [--cmd RUNNER] STEP OUT [FIELD=VALUE...]
# The scripts in steps/ call this. --nj defaults to $PYSNID_NJ, or else one job to a core.
set -euo pipefail
# shellcheck source=utils/environment.sh
. "$(dirname -- "$0")/environment.sh"
nj='' cmd=''
# shellcheck source=utils/parse_options.sh
. "$root/utils/parse_options.sh"
[ $# -ge 2 ] || option_error "expected STEP OUT [FIELD=VALUE...]"
step=$1 out=$2
shift 2
case $out in /*) ;; *) out=$PWD/$out ;; esac

status=0
if [ -n "${PYSNID_SKIPPED_STAGE:-}" ]; then
  pysnid step check --stage "$PYSNID_SKIPPED_STAGE" "$step" "out=$out" "$@" || status=$?
else
  pysnid step run --nj "${nj:-${PYSNID_NJ:-0}}" --launcher "$root/utils/run_jobs.sh" \
    --cmd "${cmd:-${train_cmd:-run.sh}}" "$step" "out=$out" "$@" || status=$?
fi

# Some items failed. A recipe carries on with the others, and fails at its end.
if [ "$status" -eq 3 ] && [ -n "${PYSNID_FAILURES:-}" ]; then
  echo "$step" >>"$PYSNID_FAILURES"
  status=0
fi
exit "$status"
