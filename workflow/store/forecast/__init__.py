"""What deadlines and estimates read from the database of a run."""
