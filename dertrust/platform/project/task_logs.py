"""`airflow dags test` prints every task's log and keeps none. This files them as a worker would."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

# Anchored to Airflow's own lines, since a task may print text from anyone's file.
TASK_EDGE = re.compile(
    r"\S+ \[info *\] \[DAG TEST\] (starting|end task) task_id=([\w.-]+) map_index=(-?\d+)"
)
_RUN = re.compile(r"\[DAG TEST\] running task <TaskInstance: \S+ ([\w:.+-]+) ")
_RECORD = re.compile(r"(?P<timestamp>\d{4}-\S+) \[(?P<level>\w+) *\] (?P<event>.*)", re.DOTALL)
_SOURCE = re.compile(r" *\[([\w.]+)\] loc=\S+$")


def filed(lines: Iterable[str], folder: Path) -> Iterator[str]:
    """Pass `lines` on, and write each task's under `folder`, which is that of its DAG's logs."""
    tries: Counter[Path] = Counter()
    own: list[str] = []
    for line in lines:
        edge = TASK_EDGE.match(line)
        if edge and edge[1] == "starting":
            own = []
        elif not edge:
            own.append(line)
        elif run := next(filter(None, map(_RUN.search, own)), None):
            task = folder / f"run_id={run[1]}" / f"task_id={edge[2]}"
            task = task if edge[3] == "-1" else task / f"map_index={edge[3]}"
            tries[task] += 1
            task.mkdir(parents=True, exist_ok=True)
            text = "".join(f"{json.dumps(record)}\n" for record in _records(own))
            (task / f"attempt={tries[task]}.log").write_text(text, encoding="utf-8")
        yield line


def _records(lines: list[str]) -> Iterator[dict[str, str]]:
    """A line with no time continues the one before it, as in a summary or a traceback."""
    # A worker opens this group, and the task closes it when its own work begins.
    yield {"event": "::group::Pre Execute"}
    for text in re.split(r"\n(?=\d{4}-\d\d-\d\dT\S+ \[)", "\n".join(lines)):
        record = parts.groupdict() if (parts := _RECORD.match(text)) else {"event": text}
        if source := _SOURCE.search(record["event"]):
            record |= {"event": record["event"][: source.start()], "logger": source[1]}
        yield record
