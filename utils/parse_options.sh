# shellcheck shell=bash
# Source this to read the options at the front of "$@", which leaves the other arguments there.
#
# `--some-name value` or `--some-name=value` sets $some_name, which must already hold its default.
# A default of true or false takes only those. `--help` prints the script's opening comment.

option_error() {
  echo "$0: $1; see --help" >&2
  exit 1
}

# Usage: check_arguments NAMES "$@". A name that ends in ... stands for one argument or more.
check_arguments() {
  local names argument given=$(($# - 1))
  read -ra names <<<"$1"
  for argument in "${@:2}"; do
    [[ $argument != --[a-z]* || -e $argument ]] ||
      option_error "the option $argument must come before the arguments"
  done
  [[ $given -eq ${#names[@]} || ($1 == *...* && $given -gt ${#names[@]}) ]] ||
    option_error "its arguments are $1, but it was given $given"
}

while [ $# -gt 0 ]; do
  case $1 in
    -h | --help)
      sed -n '1d; /^#/!q; /^# shellcheck/d; s/^# \{0,1\}//p' "$0"
      exit 0
      ;;
    --)
      shift
      break
      ;;
    --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" ;;
    --*) ;;
    *) break ;;
  esac
  option_name=${1#--}
  option_name=${option_name//-/_}
  case $option_name in
    root | [![:lower:]]* | *[![:alnum:]_]* | '') option_error "unknown option $1" ;;
  esac
  [ -n "${!option_name+set}" ] || option_error "unknown option $1"
  [ $# -ge 2 ] || option_error "$1 needs a value"
  case ${!option_name} in
    true | false) [ "$2" = true ] || [ "$2" = false ] || option_error "$1 takes true or false" ;;
  esac
  declare -- "$option_name=$2"
  shift 2
done
