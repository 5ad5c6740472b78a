#!/usr/bin/env bash
# Write a part of a data directory.
#
# Usage: utils/subset_data_dir.sh [--first|--last|--shortest|--per-spk|--speakers|--songs] DIR N OUT
#        utils/subset_data_dir.sh (--utt-list|--spk-list) FILE DIR OUT
# With no switch, the N utterances are spread evenly over DIR. --per-spk takes N from each speaker.
# --speakers and --songs take whole speakers or songs at random, until there are N utterances.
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
  check_arguments "DIR OUT" "$@"
  exec pysnid data subset ${utt_list:+"--utt-list=$utt_list"} ${spk_list:+"--spk-list=$spk_list"} \
    -- "$1" "$2"
fi
check_arguments "DIR N OUT" "$@"
exec pysnid data subset --pick "$pick" --count "$2" -- "$1" "$3"
