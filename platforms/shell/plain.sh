# shellcheck shell=bash disable=SC1001,SC2034
# Undo what a login profile may have done to a job's shell that would change Weir's own code.
# Its variables, other functions and other options are left for the user's scripts.

\unset -f : builtin command declare exec exit hash local printf read return set shopt source trap true ulimit wait
\shopt -q expand_aliases && weir_aliases=on || weir_aliases=
\shopt -u expand_aliases failglob nocasematch
set +aCefkmu -h +o posix
trap - ERR
export -n SHELLOPTS BASHOPTS
IFS=$' \t\n'
