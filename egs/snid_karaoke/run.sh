#!/usr/bin/env bash
# Who is singing: the experiment of Tsai and Lee (2012), then the same over a backing track, then a
# karaoke night. With no corpus it goes on with what its work folder holds, or else runs a demo.
#
# Usage: run.sh [--corpus DIR] [options]
#   --corpus DIR          RAVDESS, MIR-1K, or a folder that holds speech/ and singing/
#   --enroll SRC, --adapt SRC, --test SRC
#                         your own speech, sung clips and test clips, in place of a corpus
#   --xvectors SCP        also identify from these embeddings
#   --dev SRC             more sung clips of the same people, on which to fuse those with ours
#   --night AUDIO         a night of these singers, to cut into tagged tracks
#   --draws N, --seed N   the random draws of J clips
#   --voice-model NAME    campplus (the default), builtin, or the path of an ONNX file
#   --encoder DIR|none    for the built-in network: a copy of openai/whisper-tiny, or none
#   --own-features true   with --method paper, read the feats.scp and vad.scp of your data
#   --method paper, --config FILE, --channel N
#   --name NAME           what to call this system, to compare it with others in the work folder
#   --stage N, --stop-stage N, --nj N, --work DIR
# shellcheck disable=SC2154
set -euo pipefail
recipe=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
corpus='' enroll='' adapt='' test='' night='' draws='' seed='' encoder='' dev=''
# shellcheck source=utils/recipe.sh
. "$recipe/../../utils/recipe.sh"

[ -z "$dev" ] || [ -n "$xvectors" ] || [ "$stop_stage" -lt 7 ] ||
  option_error "--dev only calibrates embeddings; give --xvectors too"

if ! resuming "$corpus$enroll$adapt$test" "$draws$seed$channel$dev" &&
  stage 0 "Prepare the folds and the draws"; then
  if [ -z "$corpus$enroll$adapt$test" ]; then
    echo "No --corpus given, so this is the demo. Its audio is synthetic." >&2
    corpus=$work/data/demo draws=${draws:-1}
    "$root/local/make_demo.sh" identification "$corpus"
  fi
  "$root/local/prepare_experiment.sh" --corpus "$corpus" --enroll "$enroll" --adapt "$adapt" \
    --test "$test" --dev "$dev" --draws "$draws" --seed "$seed" --channel "$channel" "$prepared"
fi
[ ! -d "$prepared/fold1/speech" ] || [ -f "$prepared/fold1/speech/utt2kind" ] ||
  option_error "$prepared is from pysnid 0.1; give its audio again, from --stage 0"
if [ -f "$prepared/synthetic" ]; then
  night=${night:-$work/data/demo/night/audio/night.m4a} encoder=${encoder:-none}
  voice_model=${voice_model:-$(network_of "$features/clips")}
  voice_model=${voice_model:-builtin}
fi

# A corpus may lack speech, or singing to adapt with, and then runs the systems that it can.
shopt -s nullglob
folds=("$prepared"/fold*)
folds=("${folds[@]##*/}")

if stage 1 "Compute features"; then
  "$root/steps/make_features.sh" --method "$method" --config "$config" --encoder "$encoder" \
    --voice-model "$voice_model" --own-features "$own_features" \
    --analysis-cache "$analyses/clips" identification "$prepared/clips" "$features/clips"
fi

if stage 2 "Train each person on speech alone, and on singing alone"; then
  for fold in "${folds[@]}"; do
    "$root/steps/train_gmm.sh" "$features/clips" "$prepared/$fold"/{speech,singing}* \
      "$exp/$fold/gmm"
  done
fi

if [ -d "$prepared/fold1/speech" ] && [ -d "$prepared/fold1/singing_all" ] &&
  stage 3 "Adapt each speech model with a few sung clips"; then
  for fold in "${folds[@]}"; do
    "$root/steps/adapt_map.sh" "$features/clips" "$exp/$fold/gmm/speech" \
      "$prepared/$fold"/singing* "$exp/$fold/map"
  done
fi

# Usage: identify FEATURES SET NAME PATTERN. Runs the systems whose data matches the pattern.
identify() {
  local fold part models
  for fold in "${folds[@]}"; do
    models=()
    for part in "$prepared/$fold"/{speech,singing}*; do
      [[ ${part##*/} =~ $4 ]] || continue
      models+=("$exp/$fold/gmm/${part##*/}")
      [[ ! -d $prepared/$fold/speech || $part == */speech ]] || models+=("$exp/$fold/map/${part##*/}")
    done
    "$root/steps/identify.sh" "$1" "$prepared/$fold/$2" "${models[@]}" "$exp/$fold/$3"
  done
}

# Usage: summarise CLIPS SYSTEM NAME
summarise() {
  local fold decisions=()
  for fold in "${folds[@]}"; do decisions+=("$2/$fold/$3"); done
  "$root/local/summarise.sh" "$prepared" "$1" "${decisions[@]}" "$2/$3"
  cat "$2/$3/results.txt"
  echo "Open $2/$3/report.html to see and hear the mistakes." >&2
}

if stage 4 "Identify the test clips"; then
  identify "$features/clips" test results .
  summarise "$prepared/clips" "$exp" results
fi

if $own_features && [ "$stop_stage" -ge 5 ]; then
  echo "Stages 5 and 6 are left out, since your features do not cover their audio." >&2
fi

if ! $own_features && stage 5 "Identify them again, over a backing track"; then
  "$root/local/add_backing.sh" "$prepared" "$work/data/accompanied"
  "$root/steps/make_features.sh" --method "$method" --config "$config" --encoder "$encoder" \
    --voice-model "$(network_of "$features/clips")" \
    --test-only true --analysis-cache "$analyses/accompanied" \
    identification "$work/data/accompanied" "$features/accompanied"
  identify "$features/accompanied" test accompanied 'speech|_all|_j1_'
  summarise "$work/data/accompanied" "$exp" accompanied
fi

if [ -n "$night" ] && ! $own_features && stage 6 "Cut a night into tagged tracks"; then
  # The first fold's best-informed system names the singers.
  for model in "$exp"/fold1/{gmm/speech,gmm/singing_all,map/singing_all}; do
    [ ! -f "$model/model.json" ] || singers=$model
  done
  network=$(network_of "$features/clips")
  "$root/steps/make_tracks.sh" --voice-model "${network:-$voice_model}" \
    "$singers" "$night" "$exp/tracks"
fi

if [ -n "$xvectors" ] && stage 7 "Identify them from your embeddings"; then
  fused=''
  if [ -d "$prepared/fold1/dev" ]; then
    identify "$features/clips" dev dev .
    fused=true
  fi
  for fuse in false $fused; do
    out=$(xvector_system "$fuse")
    for fold in "${folds[@]}"; do
      "$root/steps/score_xvectors.sh" --dev-decisions "${fused:+$exp/$fold/dev}" --fuse "$fuse" \
        "$xvectors" "$prepared/$fold" "$exp/$fold/results" "$out/$fold/results"
    done
    summarise "$prepared/clips" "$out" results
  done
fi

if stage 8 "Compare the systems in this work folder"; then
  compare singers
fi

finish
