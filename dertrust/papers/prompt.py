"""What a language model is asked, and how its answer is read."""

import json
import re
from collections.abc import Mapping

from dertrust.core.metrics import DEFAULT_ALPHA, METRIC_NAMES

_TASK = f"""Compute five trust metrics for the solar or wind unit of that log:

availability = (EG - PUG - MUG - FUG) / EG
reliability = 1 - FOH / (SH - EPRRH_VU + FOH + RUH)
productivity = GAAG / EG
stability = availability * reliability * productivity
reputation = CExMSG / (CExMSG + {DEFAULT_ALPHA:g} * CUnMSG)

Limit each to between 0 and 1. Answer in this form, with a decimal number in place of each x:
{{{", ".join(f'"{name}": x' for name in METRIC_NAMES)}}}"""

# A number that goes on as a sum, such as "1 - FOH / ...", is a formula and no answer.
_NUMBER = r"""[\s"'*:=]+(-?(?>[0-9]*\.?[0-9]+))(?! *[-+*/] *[\w(])"""


def question(log: str, fine_tuned: bool) -> str:
    """A fine-tuned model has learnt the task, and is given the log alone."""
    return log if fine_tuned else f"{log}\n\n{_TASK}"


def ideal_answer(metrics: Mapping[str, float]) -> str:
    return json.dumps({name: round(metrics[name], 2) for name in METRIC_NAMES})


def parse_answer(answer: str) -> dict[str, float | None]:
    """The last number given for each metric, in JSON or prose, after any reasoning."""
    conclusion = answer.rpartition("</think>")[2]
    found = {name: re.findall(name + _NUMBER, conclusion, re.IGNORECASE) for name in METRIC_NAMES}
    return {name: float(numbers[-1]) if numbers else None for name, numbers in found.items()}
