"""What an event can say about a unit, and the default meaning of each IEC 61400-26 category."""

from typing import Literal, get_args

from dertrust.core.quantities import label_key

# In rising priority: where events overlap, the later state here wins.
State = Literal[
    "service",
    "unknown",
    "curtailed",
    "standby",
    "resource",
    "external",
    "planned",
    "maintenance",
    "forced",
    "force_majeure",
]
STATES: tuple[State, ...] = get_args(State)

# Two more things that a row can mean: it says nothing, or it carries on the outage before it.
Meaning = Literal[State, "ignore", "suspended"]

# The quantity that takes the energy lost in each kind of outage.
OUTAGES = {"planned": "pug", "maintenance": "mug", "forced": "fug"}
# Stops that are not held against the unit.
EXCUSED = ("standby", "resource", "external", "force_majeure")
STOPS = (*EXCUSED, *OUTAGES)

# No mapping from IEC 61400-26 to IEEE 762 is published. This one is the project's own.
_IEC_CATEGORIES: dict[str, Meaning] = {
    "Full Performance": "service",
    "Partial Performance": "service",
    "Degraded": "service",
    "Derated": "curtailed",
    "Ready Standby": "standby",
    "Technical Standby": "standby",
    "Out of Environmental Specification": "resource",
    "Requested Shutdown": "external",
    "Out of Electrical Specification": "external",
    "Force Majeure": "force_majeure",
    "Scheduled Maintenance": "planned",
    "Planned Corrective Action": "maintenance",
    "Forced Outage": "forced",
    "Suspended": "suspended",
    "Information Unavailable": "unknown",
}
# The standard's optional level below those. A log may write one alone, or after its category.
_SUB_CATEGORIES = {
    "Partial Performance": ("Derated", "Degraded"),
    "Out of Environmental Specification": ("Calm Winds", "Other Environmental"),
    "Planned Corrective Action": ("Retrofit", "Upgrade", "Other Corrective Action"),
    "Forced Outage": ("Response", "Diagnostic", "Logistic", "Failure Repair"),
    "Suspended": ("Scheduled Maintenance", "Planned Corrective Action", "Forced Outage"),
}
CATEGORIES = {label_key(name): meaning for name, meaning in _IEC_CATEGORIES.items()} | {
    label_key(written): _IEC_CATEGORIES.get(name, _IEC_CATEGORIES[category])
    for category, names in _SUB_CATEGORIES.items()
    for name in names
    for written in (name, f"{category} {name}")
}
