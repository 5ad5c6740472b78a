#!/usr/bin/env bash
# Who sings when: singer diarization, after Thlithi et al. (2015).
# With no --data it goes on with what its work folder holds, or else runs a demo.
#
# Usage: run.sh [--data SRC] [options]
#   --data SRC            an audio file, a folder or a data directory
#   --reference PATH      annotations to score against (default: the rttm of a data directory)
#   --dev SRC             annotated recordings to tune on
#   --regions PATH        annotations that say where there is singing
#   --corrections PATH    corrections that are kept outside the results: a file or a folder
#   --tier NAME           the ELAN or Praat tier to read
#   --num-singers N, --min-singers N, --max-singers N, --reco2num-spk FILE
#   --singers MODEL       name the people enrolled in this model
#   --link true           give each singer one label in all the recordings
#   --format LIST         also write any of eaf,textgrid,audacity,csv,cue
#   --voice-model NAME    campplus (the default), builtin, or the path of an ONNX file
#   --sound-model FILE    a sound model of your own, from egs/models/run.sh
#   --xvectors SCP        also find the singers from these embeddings of windows; it needs --dev
#   --dev-xvectors SCP    those of the development set, if they are in another file
#   --own-features true   with --method paper, read the feats.scp and vad.scp of your data
#   --method paper, --config FILE, --channel N
#   --name NAME           what to call this system, to compare it with others in the work folder
#   --stage N, --stop-stage N, --nj N, --work DIR
# shellcheck disable=SC2154
set -euo pipefail
recipe=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
data='' reference='' dev='' regions='' corrections='' tier='' singers='' link=false format=''
num_singers='' min_singers='' max_singers='' reco2num_spk='' sound_model='' dev_xvectors=''
# shellcheck source=utils/recipe.sh
. "$recipe/../../utils/recipe.sh"
tapes=$prepared/recordings cache=(--analysis-cache "$analyses/recordings")

if ! resuming "$data" "$reference$dev$channel" && stage 0 "Prepare the data"; then
  if [ -z "$data" ]; then
    echo "No --data given, so this is the demo. Its audio is synthetic." >&2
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

[ -z "$xvectors" ] || [ -f "$prepared/dev/wav.scp" ] ||
  option_error "--xvectors needs --dev, to calibrate them on"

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
if [ -f "$prepared/dev/wav.scp" ] && stage 2 "Tune on the development set"; then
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
if stage 5 "Find and count the singers"; then
  "$root/steps/cluster_singers.sh" --config "$tuned" --corrections "$decisions" "${counts[@]}" \
    "$tapes" "$features/recordings" "$exp/dcap" "$exp/singers"
fi
turns=$exp/singers

if [ -n "$singers" ] && stage 6 "Name the enrolled singers"; then
  "$root/steps/name_singers.sh" "${cache[@]}" "$tapes" "$singers" "$turns" "$exp/named"
  turns=$exp/named
fi

if $link && stage 7 "Link the singers across recordings"; then
  "$root/steps/link_singers.sh" --config "${tuned:-$features/recordings/method.conf}" \
    "${cache[@]}" "$tapes" "$turns" "$exp/linked"
  turns=$exp/linked
fi

if stage 8 "Write the results"; then
  "$root/steps/write_results.sh" --format "$format" --corrections "$corrections" --tier "$tier" \
    "${cache[@]}" "$tapes" "$turns" "$exp/results"
fi

if [ -s "$tapes/rttm" ] && stage 9 "Score against the reference"; then
  "$root/steps/score.sh" --config "$tuned" "$tapes" "$features/recordings" "$turns" "$exp/scores"
  cat "$exp/scores/scores.txt"
fi

if [ -n "$xvectors" ] && stage 10 "Find the singers from your embeddings"; then
  fused=true
  ! grep -qx -e --method=paper "$tuned" || fused=''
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

if [ -s "$tapes/rttm" ] && stage 11 "Compare the systems in this work folder"; then
  compare recordings
fi

finish
