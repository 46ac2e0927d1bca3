"""The stages of dvc.yaml and their order, as DVC itself resolves them."""

from dataclasses import dataclass

from dvc.repo import Repo
from dvc.stage import PipelineStage

from dertrust.platform.project.layout import Project


@dataclass(frozen=True)
class Stage:
    name: str
    description: str | None
    queue: str
    retries: int
    upstream: tuple[str, ...]


def stages(project: Project) -> list[Stage]:
    """Each stage, with `foreach` and `matrix` expanded. Its `meta` gives its queue and retries."""
    with Repo(str(project.root), config={"core": {"no_scm": True}}) as repo:
        graph = repo.index.graph
    return [
        Stage(
            name=stage.name,
            description=stage.desc,
            queue=(stage.meta or {}).get("queue", "default"),
            retries=(stage.meta or {}).get("retries", 1),
            upstream=tuple(
                sorted(other.name for other in graph[stage] if isinstance(other, PipelineStage))
            ),
        )
        for stage in graph
        if isinstance(stage, PipelineStage)
    ]
