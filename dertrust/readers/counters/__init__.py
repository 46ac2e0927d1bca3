"""Days from the snapshots of day counters, as inverters and portals send them."""
