"""From a job's spec to the outcome of its submission: Accepted, Refused or Voided."""
