#!/usr/bin/env bash
# Say who is singing. This is the experiment of Tsai and Lee (2012). The recipe then repeats the test
# over a backing track, and can cut a karaoke night into tracks.
# Without a corpus, it goes on with the clips in its work folder, or else runs a demo.
#
# Usage: run.sh [--corpus DIR] [options]
#
# The data:
#   --corpus DIR          RAVDESS, MIR-1K, or a folder that holds speech/ and singing/
#   --enroll SRC          in place of a corpus: each person's speech
#   --adapt SRC           in place of a corpus: each person's singing, to learn from
#   --test SRC            in place of a corpus: the sung clips to identify
#   --channel N           use this channel alone, counting from 0
#   --draws N             how many times to draw each person's J sung clips (default: 3)
#   --seed N              the seed of those draws (default: 0)
#   --night AUDIO         a night of these singers, to cut into tagged tracks
#
# The system:
#   --method NAME         default, paper, or a method that you have added
#   --config FILE         the method's settings, with one --name=value on each line
#   --voice-model NAME    campplus (the default), builtin, or the path of an ONNX file
#   --encoder DIR|none    for the built-in network: a copy of openai/whisper-tiny, or none
#   --name NAME           what to call this system in exp/ and in the comparison
#
# Other systems to compare with:
#   --hypothesis FILE     another system's answers: lines of "clip singer", or an RTTM
#   --xvectors SCP        your embeddings of the clips, to identify them from
#   --dev SRC             more singing by the same people, on which to fuse those with ours
#   --own-features true   with --method paper, read the feats.scp and vad.scp of your data
#
# Running:
#   --stage N             the first stage to run, from 0 to 8
#   --stop-stage N        the last stage to run
#   --nj N                how many jobs each step has (default: one for each core)
#   --work DIR            where data/ and exp/ go (default: the folder of this script)
# shellcheck disable=SC2154
set -euo pipefail
recipe=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
corpus='' enroll='' adapt='' test='' night='' draws='' seed='' encoder='' dev=''
LAST_STAGE=8
# shellcheck source=utils/recipe.sh
. "$recipe/../../utils/recipe.sh"
check_paths corpus enroll adapt test night dev
check_options '[1-9][0-9]*' "a number from 1 up" draws
check_options '-?[0-9]+' "a whole number" seed
[ -z "$dev" ] || [ -n "$xvectors" ] || [ "$stop_stage" -lt 7 ] ||
  option_error "--dev is only used to calibrate your embeddings, so give --xvectors too"

if stage 0 "Prepare the folds and the draws" &&
  unless "no --corpus was given, and $prepared has clips" \
    resuming "$corpus$enroll$adapt$test" draws seed channel dev; then
  if [ -z "$corpus$enroll$adapt$test" ]; then
    echo "No --corpus was given, so this is the demo. Its audio is synthetic." >&2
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

if stage 3 "Adapt each speech model with a few sung clips" &&
  unless "there is no speech to train on" [ ! -d "$prepared/fold1/speech" ] &&
  unless "there is no singing to adapt with" [ ! -d "$prepared/fold1/singing_all" ]; then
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
  running || return 0
  cat "$2/$3/results.txt"
  echo "Open $2/$3/report.html to see and hear the mistakes." >&2
}

if stage 4 "Identify the test clips" && read_by ${xvectors:+7} 8; then
  identify "$features/clips" test results .
  summarise "$prepared/clips" "$exp" results
fi

# The comparison shows these results if there are any, so they must then be up to date.
readers=''
[ ! -d "$exp/accompanied" ] || readers=8
if stage 5 "Identify them again, over a backing track" && read_by $readers &&
  unless "your --own-features do not cover that audio" "$own_features"; then
  "$root/local/add_backing.sh" "$prepared" "$work/data/accompanied"
  "$root/steps/make_features.sh" --method "$method" --config "$config" --encoder "$encoder" \
    --voice-model "$(network_of "$features/clips")" \
    --test-only true --analysis-cache "$analyses/accompanied" \
    identification "$work/data/accompanied" "$features/accompanied"
  identify "$features/accompanied" test accompanied 'speech|_all|_j1_'
  summarise "$work/data/accompanied" "$exp" accompanied
fi

if stage 6 "Cut a night into tagged tracks" && running &&
  unless "no --night was given" [ -z "$night" ] &&
  unless "your --own-features do not cover that audio" "$own_features"; then
  # The first fold's best-informed system names the singers.
  for model in "$exp"/fold1/{gmm/speech,gmm/singing_all,map/singing_all}; do
    [ ! -f "$model/model.json" ] || singers=$model
  done
  network=$(network_of "$features/clips")
  "$root/steps/make_tracks.sh" --voice-model "${network:-$voice_model}" \
    "$singers" "$night" "$exp/tracks"
fi

if stage 7 "Identify them from your embeddings" && running &&
  unless "no --xvectors were given" [ -z "$xvectors" ]; then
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
  [ -z "$hypothesis" ] ||
    "$root/steps/score_answers.sh" "$prepared" "$hypothesis" "$(other_system)/results"
  compare singers
fi

finish
