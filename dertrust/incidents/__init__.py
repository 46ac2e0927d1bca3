"""Problems instead of daily verdicts: what is broken, since when, and what it costs."""
