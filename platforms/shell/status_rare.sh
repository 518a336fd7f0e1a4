# shellcheck shell=bash disable=SC2154
# What status.sh needs only when a write fails.

# A full disk delays the job, and loses nothing.
weir_record_again() {
    local weir_cancel=
    while true; do
        if [[ -d $CYLC_TASK_LOG_DIR ]]; then
            # Marks whatever part of a line was written as not to be believed.
            weir_cancel=$'\030\n'
            command sleep 1
        else
            # A job whose folder has been tidied away can still say how it ended.
            [[ -d $weir_service ]] && command mkdir -p -- "$CYLC_TASK_LOG_DIR" || return 1
        fi
        if printf '%s%s\n' "$weir_cancel" "$1" >>"$weir_status_file"; then return 0; fi
    done 2>/dev/null
}
