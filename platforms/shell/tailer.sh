# shellcheck shell=bash
# Runs a site's tailer, $2, after the marker, $1, which ends the login profile's noise.
# The guard ends it when the connection does, which it would not notice until it next wrote.

set +p; export -n SHELLOPTS BASHOPTS
printf %s "$1"
exec 3<&0 4>&2 2>/dev/null
set -m
(eval "$2") </dev/null 2>&4 &
work=$!
{ read -r -u 3; kill -- "-$work"; } >/dev/null 4>&- &
guard=$!
set +m
wait "$work"
status=$?
kill "$guard"
exit "$status"
