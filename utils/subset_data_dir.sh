#!/usr/bin/env bash
# Write a part of a data directory.
#
# Usage: utils/subset_data_dir.sh [--first|--last|--shortest|--per-spk|--speakers|--songs] DIR N OUT
#        utils/subset_data_dir.sh (--utt-list|--spk-list) FILE DIR OUT
# With no switch, the N utterances are spread evenly. --per-spk takes N of each speaker.
# --speakers and --songs take whole ones, at random, until there are N utterances.
set -euo pipefail
. "$(dirname "$0")/environment.sh"

pick=spread utt_list='' spk_list=''
case ${1:-} in
  --first | --last | --shortest | --songs) set -- --pick "${1#--}" "${@:2}" ;;
  --per-spk) set -- --pick per-singer "${@:2}" ;;
  --speakers) set -- --pick singers "${@:2}" ;;
esac
. "$root/utils/parse_options.sh"

if [ -n "$utt_list$spk_list" ]; then
  [ $# -eq 2 ] || option_error "expected DIR OUT after the list"
  exec pysnid data subset ${utt_list:+"--utt-list=$utt_list"} ${spk_list:+"--spk-list=$spk_list"} \
    -- "$1" "$2"
fi
[ $# -eq 3 ] || option_error "expected DIR N OUT"
exec pysnid data subset --pick "$pick" --count "$2" -- "$1" "$3"
