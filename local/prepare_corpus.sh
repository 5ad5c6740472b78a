#!/usr/bin/env bash
# Write a corpus and its folds as data directories.
#
# Usage: local/prepare_corpus.sh CORPUS OUT
exec "$(dirname -- "$0")/../utils/pysnid" corpus prepare "$@"
