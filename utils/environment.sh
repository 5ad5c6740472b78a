# shellcheck shell=bash
# Source this to set $root and $pysnid_python, and to put `pysnid` and utils/ on PATH.
#
# The interpreter is $PYSNID_PYTHON if that is set, or the one that `pysnid init` recorded.
# A checkout has neither: it gets a .venv, which is brought up to date when pyproject.toml changes.
# Set pysnid_extra to have one of the package's extras installed too.

root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)

pysnid_is_installed() {
  local stamps=$root/.venv/installed
  # A .venv that was moved or copied with its checkout still imports the old one.
  [ -x "$pysnid_python" ] && [ -f "$stamps/root" ] && [ "$(<"$stamps/root")" -ef "$root" ] &&
    [ -f "$stamps/$1" ] && [ "$(<"$stamps/$1")" = "$(<"$root/pyproject.toml")" ]
}

pysnid_install() {
  local python
  for python in python3 python python3.{11..16}; do
    if "$python" -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      "$python" -I "$root/utils/install.py" "$1" </dev/null >&2
      return
    fi
  done
  echo "pysnid needs Python 3.11 or later on PATH, with venv (python3-venv in Debian)" >&2
  return 1
}

# In a job that was given nothing but PATH, take up what run_jobs.sh left for it.
if [[ :$PATH: =~ :(/[^:]*/log/pysnid-job): ]]; then
  # shellcheck source=/dev/null
  . "${BASH_REMATCH[1]}/environment" || return 1
fi

if [ -n "${PYSNID_PYTHON:-}" ]; then
  # Jobs start in another folder.
  [[ $PYSNID_PYTHON == /* || $PYSNID_PYTHON != */* ]] || PYSNID_PYTHON=$PWD/$PYSNID_PYTHON
  pysnid_python=$PYSNID_PYTHON
elif [ -f "$root/utils/interpreter" ]; then
  pysnid_python=$(<"$root/utils/interpreter")
else
  pysnid_python=$root/.venv/bin/python
  pysnid_is_installed "${pysnid_extra:-base}" || pysnid_install "${pysnid_extra:-base}" || return 1
fi

if ! command -v "$pysnid_python" >/dev/null; then
  echo "$pysnid_python: no such interpreter; set PYSNID_PYTHON to a Python that has pysnid" >&2
  return 1
fi

case $PATH in
  "$root/utils":*) ;;
  *) export PATH=$root/utils:$PATH ;;
esac
