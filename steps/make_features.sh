#!/usr/bin/env bash
# Compute the features that a method needs. FEATURES gets a data directory with a feats.scp for each
# front end. TASK is identification, diarization or tuning.
#
# Usage: make_features.sh [options] TASK DATA FEATURES
#   --method NAME         default, paper, or a method that you have added
#   --config FILE         the method's settings, with one --name=value on each line
#   --voice-model NAME    campplus, builtin, or the path of an ONNX file
#   --sound-model FILE    a sound model that you have trained with egs/models/run.sh
#   --encoder DIR|none    for the built-in network: a copy of openai/whisper-tiny, or none
#   --own-features true   read the feats.scp and vad.scp of DATA
#   --test-only true      leave out the features that only enrolment needs
#   --singers MODEL       also compute what name_singers.sh will need for this model
#   --link true           also compute what link_singers.sh will need
#   --report true         also make the audio and pictures for the report
#   --analysis-cache DIR  the folder of analyses that several steps share
#   --nj N                how many jobs to run (default: one for each core)
#   --cmd RUNNER          the job runner, such as slurm.sh (default: $train_cmd, or run.sh)
options='method config sound_model voice_model encoder test_only own_features'
options+=' analysis_cache singers link report'
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
check_arguments "TASK DATA FEATURES" "$@"

step "$3" task="$1" data="$2"
