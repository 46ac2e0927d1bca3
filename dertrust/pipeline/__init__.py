"""The only code that knows the order of the steps: scoring, the nightly run and rescoring."""
