"""Speed and accuracy, each figure beside its floor or baseline. Run `python -m benchmarks`."""
