#!/usr/bin/env bash
# Download RAVDESS, check it and unpack it.
#
# Usage: local/download_ravdess.sh [options] OUT
# The options are those of `pysnid corpus download-ravdess`; --help lists them.
exec "$(dirname -- "$0")/../utils/pysnid" corpus download-ravdess "$@"
