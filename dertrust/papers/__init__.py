"""The models and baselines of both papers, built to be compared and never to give verdicts."""
