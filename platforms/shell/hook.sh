# shellcheck shell=bash disable=SC2154
# Prologs and epilogs, as a function for the agent. A hook runs once, apart from whoever asked.

# hook FILE SCRIPT: start the hook if nobody has; then answer `running` or its exit status.
# With no script, it only asks.
hook() {
    local file=$run_dir/log/job/$1 pid start born
    if [[ ! -e $file.claim ]]; then
        [[ $2 ]] || { field gone && return; }
        [[ -d ${file%/*} ]] || mkdir -p "${file%/*}"
        set -m
        (
            set +m -C
            true >"$file.claim" || exit
            trap '' HUP
            pid=$BASHPID
            read_process "$pid"
            until echo "$pid ${fields[19]} $boot" >|"$file.claim"; do sleep 1; done
            restore_locale
            bash -l -c "$2" >>"$file.log" 2>&1
            status=$?
            until echo "$status" >|"$file.status" || [[ ! -e $file.claim ]]; do sleep 1; done
        ) </dev/null >/dev/null 2>&1 &
        set +m
        disown $! 2>/dev/null
        field claimed
        return
    fi
    # Alive first, status second: the other order would call a hook lost that ended in between.
    if ! read -r pid start born <"$file.claim"; then
        field claimed
    elif [[ $born == "$boot" ]] && is_alive "$pid" "$start"; then
        field running
    elif slurp "$file.status" && [[ $text ]]; then
        field "${text%$'\n'}"
    elif [[ $born == "$boot" ]]; then
        probe "$pid" "$start"
    else
        field gone
    fi
}
