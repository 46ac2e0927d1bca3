"""Makes a template state one of its figures wrongly and then correct it."""

import re
from random import Random
from string import Template

from dertrust.core.quantities import QUANTITIES
from dertrust.synthetic.slots import SLOT, choose
from dertrust.synthetic.templates import Templates

# What may stand between a figure and the end of its sentence.
_REST_OF_SENTENCE = re.compile(r"[^{.\n]{0,25}(?:\.(?= |\n|$)|(?=\n)|$)")


def amended(template: str, templates: Templates, random: Random) -> str:
    slots = [slot for slot in SLOT.finditer(template) if slot["names"]]
    stated = [name for slot in slots if not slot["other"] for name in slot["names"].split("+")]
    plain = [s for s in slots if s[0][1:-1] in QUANTITIES and stated.count(s["names"]) == 1]
    if not plain:
        return template
    slot = random.choice(plain)
    name, before, after = slot["names"], template[: slot.start()], template[slot.end() :]
    rest = _REST_OF_SENTENCE.match(after)
    place = random.choice(("inline", "later", "later", "above", *["next"] * (2 if rest else 0)))
    label = random.choice((*QUANTITIES[name].labels, *templates.labels[name][:8]))
    wrong, right = f"{{~{name}}}", slot[0]
    wording = choose(random.choice(templates.amendments[place]), random)
    amendment = Template(wording).substitute(wrong=wrong, right=right, label=label)
    if place == "inline":
        return before + amendment + after
    if place == "next" and rest:
        return f"{before}{wrong}{rest[0]} {amendment}{after[rest.end() :]}"
    mistaken = before + wrong + after
    if place == "later":
        return mistaken + random.choice((" ", "\n", "\n\n")) + amendment
    return f"{amendment}\n\n" + re.sub("(?m)^", "> ", mistaken)
