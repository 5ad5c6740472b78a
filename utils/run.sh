#!/usr/bin/env bash
# Run jobs on this machine, each with a log. Succeeds only if every job does.
#
# Usage: run.sh [--max-jobs-run N] [JOB=1:N] LOG COMMAND...
# Example: run.sh JOB=1:4 exp/log/hello.JOB.log echo "job JOB"
#
# Each job's number takes the place of JOB, or of any other name. The command is never re-parsed.
# As many jobs run at once as there are cores. Options meant for a cluster are ignored.
set -euo pipefail
# shellcheck source=utils/runner.sh
. "$(dirname -- "$0")/runner.sh"

# nproc heeds an allocation, but also OMP_NUM_THREADS, which is meant for each job.
cores=$(OMP_NUM_THREADS='' nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)

# The jobs stay in the foreground, where Ctrl-C reaches them.
results=$(
  for ((index = first; index <= last; index++)); do echo "$index"; done |
    xargs -n 1 -P "${max_jobs:-$cores}" "${job[@]}"
) || true
report "$results"
