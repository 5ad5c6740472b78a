#!/usr/bin/env bash
# Hand the jobs of a planned step to the job runner. run_step.sh has this called.
#
# Usage: run_jobs.sh RUNNER STEP OUT NUM_JOBS
set -euo pipefail
# shellcheck source=utils/job_environment.sh
. "$(dirname -- "$0")/job_environment.sh"
read -ra runner <<<"$1"
step=$2 out=$3 job=JOB

# A runner puts the job's number wherever it finds the name, so no path may hold it.
while [[ $out == *"$job"* ]]; do job=${job}X; done
if [[ ${runner[0]} == *.pl && $out == *[![:alnum:]/._+=,@-]* ]]; then
  echo "error: $out: ${runner[0]} hands this path to a shell; choose a plainer one" >&2
  exit 1
fi
# slurm.pl passes on PATH alone, and sources path.sh before any command of ours could set the
# rest. So PATH names a folder in which environment.sh finds it.
if [[ ${runner[0]##*/} != run.sh && ${runner[0]##*/} != slurm.sh && $out != *:* ]]; then
  mkdir -p -- "$out/log/pysnid-job"
  job_environment '' >"$out/log/pysnid-job/environment"
  PATH=$PATH:$out/log/pysnid-job
fi
# Kaldi's runners look for path.sh and conf/ in the working directory.
cd -- "${PYSNID_RECIPE:-.}"
exec "${runner[@]}" "$job=1:$4" "$out/log/$step.$job.log" pysnid step job "$out" "$job"
