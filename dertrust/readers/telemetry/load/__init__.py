"""From the files of a source to one series of readings, and one log, for each DER."""
