#!/usr/bin/env bash
# Find who sings when. This is singer diarization, after Thlithi et al. (2015).
# Without --data, it goes on with the recordings in its work folder, or else runs a demo.
#
# Usage: run.sh [--data SRC] [options]
#
# The data:
#   --data SRC            an audio file, a folder or a data directory
#   --reference PATH      annotations to score against (default: the rttm of a data directory)
#   --dev SRC             other annotated recordings, to tune on
#   --channel N           use this channel alone, counting from 0
#   --tier NAME           the ELAN or Praat tier that names the singers
#
# What you already know:
#   --regions PATH        annotations that say where there is singing
#   --corrections PATH    a file or a folder of corrections that you keep outside the results
#   --num-singers N       how many singers each recording has
#   --min-singers N       the fewest singers that a recording can have
#   --max-singers N       the most singers that a recording can have
#   --reco2num-spk FILE   a table with each recording's number of singers
#   --singers MODEL       name the people who are enrolled in this model
#
# The system:
#   --method NAME         default, paper, or a method that you have added
#   --config FILE         the method's settings, with one --name=value on each line
#   --voice-model NAME    campplus (the default), builtin, or the path of an ONNX file
#   --sound-model FILE    a sound model that you have trained with egs/models/run.sh
#   --link true           give each singer one label in all the recordings
#   --format LIST         also write any of eaf,textgrid,audacity,csv,cue
#   --name NAME           what to call this system in exp/ and in the comparison
#
# Other systems to compare with:
#   --hypothesis RTTM     another diarizer's turns for the same recordings
#   --xvectors SCP        your embeddings of windows, to find the singers from; it needs --dev
#   --dev-xvectors SCP    those of the development set, if they are in another file
#   --own-features true   with --method paper, read the feats.scp and vad.scp of your data
#
# Running:
#   --stage N             the first stage to run, from 0 to 11
#   --stop-stage N        the last stage to run
#   --nj N                how many jobs each step has (default: one for each core)
#   --work DIR            where data/ and exp/ go (default: the folder of this script)
# shellcheck disable=SC2154
set -euo pipefail
recipe=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
data='' reference='' dev='' regions='' corrections='' tier='' singers='' link=false format=''
num_singers='' min_singers='' max_singers='' reco2num_spk='' sound_model='' dev_xvectors=''
LAST_STAGE=11
# shellcheck source=utils/recipe.sh
. "$recipe/../../utils/recipe.sh"
check_paths data reference dev regions corrections singers reco2num_spk sound_model dev_xvectors
check_options '[1-9][0-9]*' "a number from 1 up" num_singers min_singers max_singers
[ -n "$xvectors" ] || refuse_options "needs --xvectors too" dev_xvectors
tapes=$prepared/recordings cache=(--analysis-cache "$analyses/recordings")

if stage 0 "Prepare the data" &&
  unless "no --data was given, and $prepared has recordings" \
    resuming "$data" reference dev channel; then
  if [ -z "$data" ]; then
    echo "No --data was given, so this is the demo. Its audio is synthetic." >&2
    data=$work/data/demo
    "$root/local/make_demo.sh" diarization "$data"
  fi
  "$root/local/prepare_recordings.sh" --reference "$reference" --dev "$dev" --tier "$tier" \
    --channel "$channel" -- "$data" "$prepared"
fi

# The demo downloads nothing.
if grep -qsF " $work/data/demo/" "$tapes/wav.scp"; then
  voice_model=${voice_model:-$(network_of "$features/recordings")}
  voice_model=${voice_model:-builtin}
fi

[ -f "$prepared/dev/wav.scp" ] || refuse_options "needs --dev, to tune on" xvectors
[ -s "$tapes/rttm" ] || refuse_options "needs a --reference to be scored against" hypothesis
has_reference() { unless "there is no --reference to score against" [ ! -s "$tapes/rttm" ]; }

if stage 1 "Analyse the audio"; then
  settings=(--method "$method" --config "$config" --sound-model "$sound_model"
    --own-features "$own_features")
  "$root/steps/make_features.sh" "${settings[@]}" "${cache[@]}" --voice-model "$voice_model" \
    --singers "$singers" --link "$link" --report true diarization "$tapes" "$features/recordings"
  [ ! -f "$prepared/dev/wav.scp" ] ||
    "$root/steps/make_features.sh" "${settings[@]}" \
      --voice-model "$(network_of "$features/recordings")" \
      --analysis-cache "$analyses/dev" tuning "$prepared/dev" "$features/dev"
  [ ! -f "$prepared/dev/wav.scp" ] || ! $own_features ||
    [ "$(<"$features/dev/front_ends")" = "$(<"$features/recordings/front_ends")" ] ||
    option_error "the feats.scp of --data and of --dev differ in width; compute both alike"
fi

tuned=''
if stage 2 "Tune on the development set" &&
  unless "no --dev was given" [ ! -f "$prepared/dev/wav.scp" ]; then
  "$root/steps/tune.sh" "$prepared/dev" "$features/dev" "$exp/tuning"
  tuned=$exp/tuning/tuned.conf
fi

decisions=''
if stage 3 "Take in your edits, and find the singing"; then
  "$root/steps/take_edits.sh" --corrections "$corrections" --tier "$tier" "$tapes" "$exp/results"
  [ ! -f "$exp/results/decisions.json" ] || decisions=$exp/results/decisions.json
  "$root/steps/detect_singing.sh" --regions "$regions" --corrections "$decisions" \
    --tier "$tier" "$tapes" "$features/recordings" "$exp/sounds"
fi

if stage 4 "Segment it with DCAP"; then
  "$root/steps/segment_dcap.sh" --config "$tuned" \
    "$tapes" "$features/recordings" "$exp/sounds" "$exp/dcap"
fi

counts=(--num-singers "$num_singers" --min-singers "$min_singers" --max-singers "$max_singers"
  --reco2num-spk "$reco2num_spk")
if stage 5 "Find and count the singers" && read_by 6 7 8 9 11; then
  "$root/steps/cluster_singers.sh" --config "$tuned" --corrections "$decisions" "${counts[@]}" \
    "${cache[@]}" "$tapes" "$features/recordings" "$exp/dcap" "$exp/singers"
fi
turns=$exp/singers

if stage 6 "Name the enrolled singers" && read_by 7 8 9 11 &&
  unless "no --singers model was given" [ -z "$singers" ]; then
  "$root/steps/name_singers.sh" "${cache[@]}" "$tapes" "$singers" "$turns" "$exp/named"
  turns=$exp/named
fi

if stage 7 "Link the singers across recordings" && read_by 8 9 11 &&
  unless "--link true was not given" [ "$link" = false ]; then
  "$root/steps/link_singers.sh" --config "${tuned:-$features/recordings/method.conf}" \
    "${cache[@]}" "$tapes" "$turns" "$exp/linked"
  turns=$exp/linked
fi

if stage 8 "Write the results" && running; then
  "$root/steps/write_results.sh" --format "$format" --corrections "$corrections" --tier "$tier" \
    "${cache[@]}" "$tapes" "$turns" "$exp/results"
fi

if stage 9 "Score against the reference" && read_by 11 && has_reference; then
  "$root/steps/score.sh" --config "$tuned" "$tapes" "$features/recordings" "$turns" "$exp/scores"
  ! running || cat "$exp/scores/scores.txt"
fi

if stage 10 "Find the singers from your embeddings" && running &&
  unless "no --xvectors were given" [ -z "$xvectors" ]; then
  # Only our own method has a scorer that the embeddings can be fused with.
  fused=''
  ! grep -qx -e --method=default "$tuned" || fused=true
  for fuse in false $fused; do
    out=$(xvector_system "$fuse")
    "$root/steps/tune_xvectors.sh" --fuse "$fuse" \
      "$prepared/dev" "$features/dev" "${dev_xvectors:-$xvectors}" "$out/tuning"
    "$root/steps/cluster_xvectors.sh" --fuse "$fuse" "${counts[@]}" \
      "$tapes" "$features/recordings" "$exp/dcap" "$xvectors" "$out/tuning" "$out/singers"
    "$root/steps/write_results.sh" --format "$format" "${cache[@]}" \
      "$tapes" "$out/singers" "$out/results"
    [ ! -s "$tapes/rttm" ] || "$root/steps/score.sh" --config "$tuned" \
      "$tapes" "$features/recordings" "$out/singers" "$out/scores"
  done
fi

if stage 11 "Compare the systems in this work folder" && has_reference; then
  [ -z "$hypothesis" ] || "$root/steps/score_rttm.sh" "$tapes" "$hypothesis" "$(other_system)/scores"
  compare recordings
fi

finish
