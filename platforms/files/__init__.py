"""The files of a job: its script, its status file and its folder."""
