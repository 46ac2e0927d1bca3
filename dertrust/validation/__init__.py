"""Great Expectations suites for training data and nightly batches."""
