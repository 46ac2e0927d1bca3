"""Training of the served models. It takes data and returns results: stages do the logging."""
