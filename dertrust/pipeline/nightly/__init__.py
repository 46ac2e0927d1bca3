"""A night's scoring in steps that may each be repeated: plan, score the shards, summarise."""
