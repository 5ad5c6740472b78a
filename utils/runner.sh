# shellcheck shell=bash disable=SC2034
# What run.sh and slurm.sh share. Sourcing it reads Kaldi's calling convention from "$@":
#
#   [options] [JOB=1:N] LOG COMMAND...
#
# It sets option_names and option_values, max_jobs, first and last, and the array job, which runs
# one job when its index is added.

die() {
  echo "${0##*/}: $1" >&2
  exit 1
}

log_of() {
  if [ -n "$name" ]; then echo "${log//"$name"/$1}"; else echo "$log"; fi
}

# Succeed if the lines that job.sh printed say that every job did; otherwise show the logs.
report() {
  local index failed=0
  for ((index = first; index <= last; index++)); do
    case $'\n'$1$'\n' in *$'\n'"$index 0"$'\n'*) continue ;; esac
    failed=$((failed + 1))
    if [ "$failed" -le 5 ]; then
      echo "==> $(log_of "$index") <==" >&2
      tail -n 30 -- "$(log_of "$index")" >&2 || true
    fi
  done
  [ "$failed" -eq 0 ] || die "$failed of $((last - first + 1)) jobs failed; see $(log_of '*')"
}

range='^([[:alpha:]_][[:alnum:]_]*)=([0-9]{1,7})(:([0-9]{1,7}))?$'
option_names=() option_values=() max_jobs='' name='' first=1 last=1

while [ $# -gt 0 ]; do
  case $1 in
    -h | --help)
      sed -n '1d; /^#/!q; s/^# \{0,1\}//p' "$0"
      exit 0
      ;;
    --*=*) option=${1%%=*} value=${1#*=} ;;
    -*)
      option=$1 value=''
      if [[ $# -gt 1 && $2 != -* && ! $2 =~ $range ]]; then value=$2 && shift; fi
      ;;
    *)
      [[ -z $name && $1 =~ $range ]] || break
      name=${BASH_REMATCH[1]} first=$((10#${BASH_REMATCH[2]}))
      last=$((10#${BASH_REMATCH[4]:-$first}))
      shift && continue
      ;;
  esac
  shift
  if [ "$option" = --max-jobs-run ]; then
    [[ $value =~ ^[1-9][0-9]*$ ]] || die "--max-jobs-run takes a number from 1 up"
    max_jobs=$value
  else
    option_names+=("$option") option_values+=("$value")
  fi
done

[ $# -ge 2 ] || die "expected [options] [JOB=1:N] LOG COMMAND...; see --help"
[[ $1 != *=*:* || $1 == */* ]] || die "$1 is not a range such as JOB=1:4"
log=$1
[ "$first" -le "$last" ] || die "$name=$first:$last holds no job"
[[ $first -eq $last || $log == *"$name"* ]] || die "$log needs $name in it, for a log per job"
job=("$(dirname -- "$0")/job.sh" "$name" "$@")
