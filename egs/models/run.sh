#!/usr/bin/env bash
# Train and measure the models that ship with pysnid. Stages 0 to 3 make the sound network, and
# stages 4 to 9 make the voice scorer. Without --data, it runs a short demo on synthetic audio.
#
# Usage: run.sh [--data DIR] [options]
#
# The corpora:
#   --data DIR            a folder with any of the corpora that conf/sets and conf/voices list
#   --sets FILE           the list of corpora for the sound network, in place of conf/sets
#   --voices FILE         the list of corpora for the voice scorer, in place of conf/voices
#
# Your own audio, for the sound network:
#   --clips SRC           labelled clips: a folder for each label, or a data directory with utt2sound
#   --tapes SRC           whole recordings, which need --corrections
#   --corrections PATH    the annotations of those recordings, or their folder of results
#   --tier NAME           the ELAN or Praat tier to read
#   --own-weight N        the weight of your clips, and of your tapes (default: 5)
#
# Training:
#   --encoder DIR|none    a copy of openai/whisper-tiny, or none (default: it is fetched once)
#   --voice-model NAME    campplus or its ONNX file, for which stages 8 and 9 fit the scorer
#   --steps N             how many steps to train each network for
#   --seed N              the seed of the mixing and the training (default: 0)
#
# Running:
#   --stage N             the first stage to run, from 0 to 9
#   --stop-stage N        the last stage to run
#   --work DIR            where data/ and exp/ go (default: the folder of this script)
# shellcheck disable=SC2154
set -euo pipefail
recipe=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
data='' sets=$recipe/conf/sets clips='' tapes='' corrections='' tier='' own_weight=5 steps='' seed=0
voices=$recipe/conf/voices encoder=''
LAST_STAGE=9
# shellcheck disable=SC2034
pysnid_extra=train
# shellcheck source=utils/recipe.sh
. "$recipe/../../utils/recipe.sh"
refuse_options "is not an option of this recipe" \
  method config channel name xvectors hypothesis own_features
check_paths data sets voices clips tapes corrections
check_options '[1-9][0-9]*' "a number from 1 up" steps
check_options '[0-9]+' "a number from 0 up" seed
check_options '[0-9]*\.?[0-9]+' "a number" own_weight
[ -n "$tapes" ] || refuse_options "needs --tapes, the recordings that it is about" corrections
[ -n "$corrections" ] || refuse_options "needs --corrections, which label them" tapes
[ -z "$data" ] || [ -d "$data" ] || option_error "--data takes a folder, and $data is a file"
[ -f "$sets" ] || option_error "--sets takes a file"
[ -f "$voices" ] || option_error "--voices takes a file"
model=$work/exp/sounds parts=$recipe/conf/sefire.tsv

if [ -n "$data" ]; then
  sound_steps=${steps:-14000} voice_steps=${steps:-3000} singers=60 instruments=720 phrases=1300
else
  echo "No --data was given, so this is the demo. Its models are of no use on real recordings." >&2
  sound_steps=${steps:-200} voice_steps=${steps:-50} singers=5 instruments=20 phrases=0
  encoder=${encoder:-none}
fi

# Each set is named whether or not its stage runs, since training needs the list.
weighted=()
prepare() {
  weighted+=("$1:$prepared/$2")
  ! running || "${@:3}" "$prepared/$2"
}

# A list as any editor saves it: with a byte-order mark, carriage returns or no last newline.
rows_of() { LC_ALL=C sed -e $'1s/^\357\273\277//' -e $'s/\r$//' <"$1" && echo; }

# Usage: locate NAME FOLDERS. Sets $source to the first of the folders that --data has.
locate() {
  local folder
  for folder in ${2//,/ }; do
    source=$data/$folder
    [ ! -d "$source" ] || return 0
  done
  echo "$data has no ${2//,/ or }, so $1 is left out." >&2
  return 1
}

if stage 0 "Prepare the labelled clips" && read_by 1 2; then
  while read -r name weight layout folders without <&3; do
    [[ -n $data && -n $name && $name != \#* ]] || continue
    locate "$name" "$folders" || continue
    options=(--parts "$parts" --without "$without")
    prepare "$weight" "$name" "$root/local/prepare_sounds.sh" "${options[@]}" "$layout" "$source"
    if [ "$layout" = sefire ] && running; then
      "$root/local/prepare_sounds.sh" "${options[@]}" sefire-test "$source" "$prepared/sefire_test"
    fi
  done 3< <(rows_of "$sets")
  [ -z "$data" ] || [ ${#weighted[@]} -gt 0 ] || option_error "--data holds none of the corpora in $sets"
  [ -z "$clips" ] || prepare "$own_weight" own_clips "$root/local/prepare_sounds.sh" clips "$clips"
  [ -z "$tapes" ] || prepare "$own_weight" own_tapes \
    pysnid sounds prepare-tapes --tier "$tier" "$tapes" "$corrections"
fi

if stage 1 "Generate voices and instruments"; then
  # The corpora have hardly a trained singer, so their soloists are made to sound like some.
  [ "$phrases" -eq 0 ] || prepare 8 restyled pysnid sounds restyle "$phrases" "${weighted[@]#*:}"
  # Few voices: they are there so that the demos are heard rightly. The instruments matter more,
  # since the corpora have hardly a solo flute or fiddle.
  prepare 1 generated_voices pysnid sounds generate voices "$singers"
  prepare 12 generated_instruments pysnid sounds generate instruments "$instruments"
fi

if stage 2 "Train the sound network" && running; then
  pysnid sounds train --steps "$sound_steps" --seed "$seed" "${weighted[@]}" "$model"
fi

if stage 3 "Measure the sound network" && running; then
  if [ -d "$data/field_excerpts" ] && [ -d "$data/tapes" ]; then
    test=$data
  elif [ -n "$data" ] && [ -f "$prepared/sefire_test/wav.scp" ]; then
    test=$prepared/sefire_test
  else
    test=$prepared/other_generated_voices
    pysnid sounds generate --seed 2 voices 5 "$test"
  fi
  pysnid sounds measure "$model/sounds.onnx" "$test" "$work/exp/figures"
  echo "To use it: pysnid diarize --sound-model $model/sounds.onnx ..." >&2
fi

# Usage: offer OPTION=FOLDER ... Sets $offered to a mixer's options for the folders that --data has.
offer() {
  local pair
  offered=(--seed "$seed")
  for pair; do
    [[ -z $data || ! -d $data/${pair#*=} ]] || offered+=("--${pair%=*}" "$data/${pair#*=}")
  done
}

# Usage: mix NAME FOLD SOURCE TAPES TURNS NIGHTS PARTIES
mix() {
  local out=$work/data/mixes/$1 night options=(--seed "$seed")
  mixes+=("$2:$out")
  running || return 0
  offer speech=speakers instruments=instruments rooms=rooms
  "$root/local/mix_tapes.sh" "${offered[@]}" --recordings "$4" "$3" "$out/tapes"
  ln -sfn "$(CDPATH='' cd -- "$3" && pwd)" "$out/clips"
  if [ "$5" -gt 0 ]; then
    "$root/local/mix_turns.sh" "${options[@]}" --recordings "$5" "$3" "$out/solo"
    "$root/local/mix_turns.sh" "${options[@]}" --recordings "$5" --style field "$3" "$out/field"
    "$root/local/mix_turns.sh" --seed $((seed + 1)) --recordings $((4 * $5)) --seconds 24 \
      "$3" "$out/short"
  fi
  local kinds=(--backing=corpus --phone --backing=none)
  offer speech=speech
  for ((night = 0; night < $6; night++)); do
    "$root/local/mix_night.sh" "${offered[@]}" --seed $((seed + night)) --cast $((3 + night % 5)) \
      --seconds 50 --songs "$songs" --duets $((songs / 4)) "${kinds[night % 3]}" "$3" "$out/night$night"
  done
  offer speech=speakers chatter=speech records=records crowds=crowds rooms=rooms
  [ "$7" -eq 0 ] || "$root/local/mix_parties.sh" "${offered[@]}" --recordings "$7" "$3" "$out/parties"
}

weighted=() mixes=() backing=() songs=13
if stage 4 "Prepare the voices, and mix tapes, turns, nights and parties of them" &&
  read_by 5 6 ${voice_model:+8}; then
  while read -r name fold weight layout folders num_tapes num_turns num_nights num_parties <&3; do
    [[ -n $data && -n $name && $name != \#* ]] || continue
    locate "$name" "$folders" || continue
    [ "$weight" = 0 ] || prepare "$fold:$weight" "voices/$name" \
      "$root/local/prepare_sounds.sh" --parts "$parts" "$layout" "$source"
    [ "$layout" != mir1k-backing ] || backing=(--backing "$prepared/voices/$name")
    [ "$num_tapes" = 0 ] ||
      mix "$name" "$fold" "$source" "$num_tapes" "$num_turns" "$num_nights" "$num_parties"
  done 3< <(rows_of "$voices")
  if [ -z "$data" ]; then
    songs=4
    ! running || "$root/local/make_demo.sh" identification "$work/data/demo"
    prepare 0:1 voices/demo "$root/local/prepare_sounds.sh" solo "$work/data/demo/singing"
    mix demo 0 "$work/data/demo" 2 1 1 0
  fi
  [[ ${#weighted[@]} -gt 0 && ${#mixes[@]} -gt 0 ]] || option_error "--data holds too few of the corpora in $voices"
fi

if stage 5 "Train the built-in voice network" && running; then
  pysnid voices train --steps "$voice_steps" --seed "$seed" --encoder "$encoder" \
    "${weighted[@]}" "$work/exp/views"
fi

if stage 6 "Calibrate the voice scorer" && running; then
  pysnid voices calibrate --seed "$seed" --encoder "$encoder" ${backing[@]+"${backing[@]}"} \
    "$work/exp/views" "${mixes[@]}" "$work/exp/scorer"
  cat "$work/exp/scorer/left_out.csv"
fi

has_tapes() { unless "there is no tapes/ in --data to measure on" [ ! -d "$data/tapes" ]; }
has_network() { unless "no --voice-model was given" [ -z "$voice_model" ]; }

if stage 7 "Measure the voice scorer on other singers" && running && has_tapes; then
  pysnid voices measure --encoder "$encoder" "$work/exp/scorer" "$data" "$work/exp/unseen"
fi

network=(--voice-model "$voice_model")
if stage 8 "Calibrate the speaker network" && running && has_network; then
  # Items are found with the weights of stage 6. Without those, every fold gets the ones that ship.
  start=$work/exp/scorer
  [ -d "$start" ] || start=$work/exp/views
  pysnid voices calibrate --seed "$seed" "${network[@]}" ${backing[@]+"${backing[@]}"} \
    "$start" "${mixes[@]}" "$work/exp/network"
  cat "$work/exp/network/left_out.csv"
fi

if stage 9 "Measure the speaker network on other singers" && has_network && has_tapes; then
  pysnid voices measure "${network[@]}" "$work/exp/network" "$data" "$work/exp/network_unseen"
fi

finish
