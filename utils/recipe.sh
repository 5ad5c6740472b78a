# shellcheck shell=bash disable=SC2034,SC2154
# What the recipes share. Source it with "$@", once $recipe and the recipe's own options are set.
# It reads the options, locks the work folder, and sets $prepared, $analyses, $features and $exp.

stage=0 stop_stage=100 nj='' work=$recipe method='' config='' channel='' own_features=false
xvectors='' name='' voice_model=''
recipe_arguments=("$@")
# shellcheck source=utils/parse_options.sh
. "$recipe/../../utils/parse_options.sh"
[ $# -eq 0 ] || option_error "unexpected argument $1"
[[ $stage =~ ^[0-9]+$ && $stop_stage =~ ^[0-9]+$ ]] || option_error "a stage is a number"
[[ $nj =~ ^([1-9][0-9]*)?$ ]] || option_error "--nj takes a number from 1 up"
[[ $method =~ ^(default|paper)?$ ]] || option_error "--method is default or paper"
[[ $name =~ ^([[:alnum:]][[:alnum:]_.+-]*)?$ ]] || option_error "--name takes letters, digits and _.+-"
[ -n "$work" ] || option_error "--work needs a folder"
[ -z "$xvectors" ] || [ -f "$xvectors" ] || option_error "--xvectors takes an xvector.scp"
case $work in /*) ;; *) work=$PWD/$work ;; esac

# shellcheck source=/dev/null
. "$recipe/path.sh"
# shellcheck source=/dev/null
. "$recipe/cmd.sh"

if [ "${PYSNID_LOCKED:-}" != "$work" ]; then
  PYSNID_LOCKED=$work exec pysnid step lock "$work" -- \
    "$BASH" "$0" ${recipe_arguments[@]+"${recipe_arguments[@]}"}
fi

# Each method and configuration has its own folders, so that they can be compared.
system=${method:-default}
[ -z "$config" ] || system=${method:+${method}_}$(basename -- "$config" .conf)
! $own_features || system=${system}_own
system=${name:-$system}
exp=$work/exp/$system features=$work/data/features/$system prepared=$work/data/prepared
analyses=$work/data/analyses

export PYSNID_RECIPE=$recipe PYSNID_NJ=$nj PYSNID_FAILURES=$work/.pysnid/failures
: >"$PYSNID_FAILURES"

# Succeeds if the stage's steps should be called. Before --stage they only check their output.
stage() {
  [ "$1" -le "$stop_stage" ] || return 1
  if [ "$1" -lt "$stage" ]; then
    export PYSNID_SKIPPED_STAGE=$1
  else
    unset PYSNID_SKIPPED_STAGE
    echo "Stage $1: $2" >&2
  fi
}

# Usage: resuming SOURCE OPTIONS. Succeeds if no source is given and one was prepared before, which
# then stays. The options, which only stage 0 reads, must be empty too, unless that was the demo.
resuming() {
  local table=$prepared/recordings/wav.scp
  [ -f "$table" ] || table=$prepared/clips/wav.scp
  [ -z "$1" ] && [ -f "$table" ] || return 1
  [ "$stage" -gt 0 ] || grep -qvF " $work/data/demo/" "$table" || return 1
  [ -z "$2" ] || option_error "an option that stage 0 reads needs the audio's source given too"
  [ "$stage" -gt 0 ] || echo "Going on with the recordings in $prepared." >&2
}

# Usage: network_of FEATURES. Prints the voice model that they were made for, if they have one.
network_of() {
  [ ! -f "$1/method.conf" ] ||
    sed -n -e 's/^--scorer\.network="\(.*\)"$/\1/p' -e 's/^--scorer\.network=//p' "$1/method.conf"
}

# Usage: xvector_system true|false. Prints the folder of the embeddings, fused with ours or alone.
xvector_system() {
  local home stem folder number=1
  home=$(CDPATH='' cd -- "$(dirname -- "$xvectors")" && pwd -P)
  stem=${home##*/}
  [[ $stem == xvector* ]] || stem=xvectors_$stem
  ! $1 || stem=$system+$stem
  # Two models' folders often have one name, and the second must not replace the first.
  folder=$work/exp/$stem
  while [ -f "$folder/source" ] && [ "$(<"$folder/source")" != "$home/${xvectors##*/}" ]; do
    folder=$work/exp/${stem}_$((++number))
  done
  mkdir -p -- "$folder"
  printf '%s\n' "$home/${xvectors##*/}" >"$folder/source"
  echo "$folder"
}

# Usage: compare UNITS. Sets this system beside the others in the work folder.
compare() {
  "$root/local/compare.sh" --units "$1" "$exp" "$exp/comparison"
  echo
  cat "$exp/comparison/comparison.txt"
}

finish() {
  if [ -s "$PYSNID_FAILURES" ]; then
    echo "error: the files named above failed; the results hold all the others" >&2
    exit 1
  fi
}
