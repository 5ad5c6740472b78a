#!/usr/bin/env bash
# Run one job for a runner, into its log, and then print "INDEX STATUS".
#
# Usage: job.sh NAME LOG COMMAND... INDEX
# INDEX takes the place of NAME in LOG and COMMAND, unless NAME is empty.
set -u

name=$1
index=${!#}
words=()
for word in "${@:2:$#-2}"; do
  [ -z "$name" ] || word=${word//"$name"/$index}
  words+=("$word")
done
log=${words[0]}
command=("${words[@]:1}")

status=1
mkdir -p -- "$(dirname -- "$log")" && {
  echo "#$(printf ' %q' "${command[@]}")"
  echo "# Started on $HOSTNAME at $(date)"
  "${command[@]}" </dev/null
  status=$?
  echo "# Ended with status $status after $SECONDS s"
} >"$log" 2>&1
echo "$index $status"
