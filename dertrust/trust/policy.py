"""What every trust network must decide, whatever it has learned.

Training builds these rules into the network, and the promotion gate checks them again.
"""

# A unit with one metric at or under its limit is untrusted, however good the rest. The limit on
# reliability is the 2025 paper's (section 4.1); the others are this project's.
FAULT_LIMITS = {"availability": 0.65, "reliability": 0.7, "productivity": 0.65, "reputation": 0.65}

# A unit at least as good as one of these, in the order of METRIC_NAMES, is trusted.
HEALTHY_FLOORS = {
    # Their low corner multiplies to a stability of 0.698, under the 0.75 that the paper prints.
    "the 2025 paper's healthy ranges": (0.95, 0.98, 0.75, 0.69, 0.98),
    "a unit at 80% of its expected output": (0.95, 0.95, 0.8, 0.72, 0.9),
    # The trusted region is convex, so these three cover every stability of 0.85 or more.
    "a unit with only its availability down to 0.84": (0.84, 1.0, 1.0, 0.84, 0.9),
    "a unit with only its reliability down to 0.84": (1.0, 0.84, 1.0, 0.84, 0.9),
    "a unit with only its productivity down to 0.84": (1.0, 1.0, 0.84, 0.84, 0.9),
}
