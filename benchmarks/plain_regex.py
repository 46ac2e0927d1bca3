"""The limit for SCADA logs: one regular expression, and no checks, verdicts or explanations."""

import json
import re
import sys
from pathlib import Path

FIGURE = re.compile(r" (\w+): ([\d.]+)")

if __name__ == "__main__":
    with Path(sys.argv[1]).open(encoding="utf-8") as logs:
        for log in logs:
            found = FIGURE.findall(json.loads(log)["text"])
            print(json.dumps({label: float(figure) for label, figure in found}))
