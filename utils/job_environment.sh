# shellcheck shell=bash
# What a job needs of this shell's environment, for a scheduler that does not pass it on.

# Print the commands that set it, but for variables that the options in $1 give as NAME=VALUE.
# This is a list and not everything, since it is written to a shared disk and others hold secrets.
job_environment() {
  local variable
  for variable in $(compgen -e); do
    case $variable in
      PYSNID_* | PYTHON* | PATH | LD_LIBRARY_PATH | HOME | LANG | LC_*) ;;
      NUMBA_* | MPLCONFIGDIR | XDG_CACHE_HOME | XDG_CONFIG_HOME | *_NUM_THREADS) ;;
      HF_HOME | HF_HUB_CACHE) ;;
      *) continue ;;
    esac
    [[ " $1" == *[\ =,]"$variable"=* ]] || printf 'export %s=%q\n' "$variable" "${!variable}"
  done
}
