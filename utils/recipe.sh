# shellcheck shell=bash disable=SC2034,SC2154
# What the recipes share. Source it with "$@", once $recipe, $LAST_STAGE and the recipe's options are set.
# It reads the options, locks the work folder, and sets $prepared, $analyses, $features and $exp.

stage=0 stop_stage=100 nj='' work=$recipe method='' config='' channel='' own_features=false
xvectors='' hypothesis='' name='' voice_model=''
recipe_arguments=("$@")
# shellcheck source=utils/parse_options.sh
. "$recipe/../../utils/parse_options.sh"
[ $# -eq 0 ] || option_error "$1 is not an option; every value comes after the name of its option"

# Usage: check_options PATTERN WHAT NAME... Each of these options is empty or fits the pattern.
check_options() {
  local variable
  for variable in "${@:3}"; do
    [[ ${!variable} =~ ^($1)?$ ]] || option_error "--${variable//_/-} takes $2, not '${!variable}'"
  done
}

# Usage: check_paths NAME... Each of these options is empty or names something that exists.
check_paths() {
  local variable
  for variable; do
    [[ -z ${!variable} || -e ${!variable} ]] ||
      option_error "--${variable//_/-} names ${!variable}, which does not exist"
  done
}

# Usage: refuse_options REASON NAME... None of these options has been given.
refuse_options() {
  local variable
  for variable in "${@:2}"; do
    [[ -z ${!variable} || ${!variable} == false ]] || option_error "--${variable//_/-} $1"
  done
}

stage=${stage:-0} stop_stage=${stop_stage:-100}
check_options '[0-9]{1,9}' "a number from 0 up" stage stop_stage channel
check_options '[1-9][0-9]*' "a number from 1 up" nj
check_options '[[:alnum:]][[:alnum:]_.+-]*' "a name of letters, digits and _.+-" method name
check_paths config xvectors hypothesis
stage=$((10#$stage)) stop_stage=$((10#$stop_stage))
[ "$stage" -le "$LAST_STAGE" ] || option_error "--stage is $stage, but the last one is $LAST_STAGE"
[ -n "$work" ] || option_error "--work needs a folder"
[ ! -d "$xvectors" ] || option_error "--xvectors takes the file xvector.scp, and not its folder"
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

# Usage: note_skipped FIRST LAST REASON
note_skipped() {
  if [ "$1" -eq "$2" ]; then
    echo "Stage $1 is skipped, because $3." >&2
  elif [ "$1" -lt "$2" ]; then
    echo "Stages $1 to $2 are skipped, because $3." >&2
  fi
}

# Usage: stage NUMBER TITLE. Succeeds if the stage's steps should be called. Before --stage, they
# only check their output.
stage() {
  [ "$1" -gt 0 ] || note_skipped 0 $((stage - 1)) "you gave --stage $stage"
  [ "$1" -le "$stop_stage" ] || return 1
  if [ "$1" -lt "$stage" ]; then
    export PYSNID_SKIPPED_STAGE=$1
  else
    unset PYSNID_SKIPPED_STAGE
    echo "Stage $1: $2" >&2
  fi
}

# Succeeds if the present stage does its work, and is not one before --stage.
running() { [ -z "${PYSNID_SKIPPED_STAGE:-}" ]; }

# Usage: stage ... && unless REASON COMMAND... Skips the stage, and says why, if COMMAND succeeds.
unless() {
  "${@:2}" || return 0
  ! running || echo "  Skipped, because $1." >&2
  return 1
}

# Usage: stage ... && read_by NUMBER... A stage before --stage need not have been run, unless one of
# these stages, which read its output, is going to run.
read_by() {
  local reader
  ! running || return 0
  for reader; do
    [[ $reader -lt $stage || $reader -gt $stop_stage ]] || return 0
  done
  return 1
}

# Usage: resuming SOURCE NAME... Succeeds if no source is given and one was prepared before, which
# then stays. The named options, which only stage 0 reads, must be empty, unless that was the demo.
resuming() {
  local table=$prepared/recordings/wav.scp
  [ -f "$table" ] || table=$prepared/clips/wav.scp
  [ -z "$1" ] && [ -f "$table" ] || return 1
  [ "$stage" -gt 0 ] || grep -qvF " $work/data/demo/" "$table" || return 1
  refuse_options "is read along with the audio, so give the audio again too" "${@:2}"
}

# Usage: network_of FEATURES. Prints the voice model that they were made for, if they have one.
network_of() {
  [ ! -f "$1/method.conf" ] ||
    sed -n -e 's/^--scorer\.network="\(.*\)"$/\1/p' -e 's/^--scorer\.network=//p' "$1/method.conf"
}

# Usage: folder_for NAME SOURCE. Prints the folder in exp/ for a system that is made from a file.
folder_for() {
  local source folder=$work/exp/$1 number=1
  source=$(whole_path "$2")
  # Two systems' files often have one name, and the second must not replace the first.
  while [ -f "$folder/source" ] && [ "$(<"$folder/source")" != "$source" ]; do
    folder=$work/exp/${1}_$((++number))
  done
  mkdir -p -- "$folder"
  printf '%s\n' "$source" >"$folder/source"
  echo "$folder"
}

whole_path() { echo "$(CDPATH='' cd -- "$(dirname -- "$1")" && pwd -P)/$(basename -- "$1")"; }

folder_name_of() { basename -- "$(dirname -- "$(whole_path "$1")")"; }

# Usage: xvector_system true|false. Prints the folder of the embeddings, fused with ours or alone.
xvector_system() {
  local stem
  stem=$(folder_name_of "$xvectors")
  [[ $stem == xvector* ]] || stem=xvectors_$stem
  ! $1 || stem=$system+$stem
  folder_for "$stem" "$xvectors"
}

# Prints the folder for the scores of --hypothesis. A file with a standard name takes its folder's.
other_system() {
  local stem
  stem=$(basename -- "$hypothesis")
  [[ $stem != rttm && $stem != utt2spk ]] || stem=$(folder_name_of "$hypothesis")
  folder_for "other_${stem%.*}" "$hypothesis"
}

# Usage: compare UNITS. Sets this system beside the others in the work folder.
compare() {
  "$root/local/compare.sh" --units "$1" "$exp" "$exp/comparison"
  echo
  cat "$exp/comparison/comparison.txt"
}

finish() {
  note_skipped $((stop_stage + 1)) "$LAST_STAGE" "you gave --stop-stage $stop_stage"
  if [ -s "$PYSNID_FAILURES" ]; then
    echo "error: the files named above failed; the results hold all the others" >&2
    exit 1
  fi
}
