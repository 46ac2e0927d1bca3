"""Have the papers' models answer the test logs. Given names, ask only those."""

import json
import logging
from concurrent.futures import BrokenExecutor
from dataclasses import replace
from functools import partial

from dertrust.learning.device import Accelerator
from dertrust.papers.extractors import Entry, SetSizes, disk_mb
from dertrust.papers.hub import UnreachableError, model_folder, within_memory
from dertrust.papers.language_model import LanguageModel
from dertrust.papers.recipes import FineTuneSettings, ModelSource, RegressorSettings
from dertrust.papers.regressor import Regressor
from dertrust.platform.stages.papers.plan import (
    ANSWERED,
    TRAINED,
    TRAINING_RECORD,
    AnswerPlan,
    Recipe,
    TrainingPlan,
    chosen,
    read_test_logs,
)
from dertrust.platform.stages.workspace import emptied, section

logger = logging.getLogger(__name__)


def run(*names: str) -> None:
    plan = section("papers_answer", AnswerPlan)
    listed = [*section("papers_train", TrainingPlan).recipes, *plan.language_models]
    models = chosen(listed, names)
    device = Accelerator.best().name
    if not names:
        emptied(ANSWERED)
    for model in models:
        entry = Entry(model.label, model.family, model.model_dump(mode="json"), device=device)
        try:
            with within_memory():
                entry = _answered(entry, model, plan)
        except UnreachableError as error:
            entry = replace(entry, not_run=str(error))
        except BrokenExecutor:
            entry = replace(entry, not_run="its process was killed, most likely for want of memory")
        entry.save(emptied(ANSWERED / model.name))
        logger.info("%s: %s", model.name, f"not run: {entry.not_run}" if entry.not_run else "done")


def _answered(entry: Entry, model: Recipe | ModelSource, plan: AnswerPlan) -> Entry:
    if isinstance(model, RegressorSettings):
        return _regressor(_with_training(entry, model), model, plan)
    if isinstance(model, FineTuneSettings):
        entry = _with_training(entry, model)
        folders, cases = [model_folder(model.base), TRAINED / model.name], (model.case,)
        logs = read_test_logs(plan.written_logs, cases)
    else:
        folders, logs = [model_folder(model)], read_test_logs(plan.written_logs, plan.cases)
    entry = replace(
        entry,
        settings=entry.settings | {"sampling": plan.sampling.model_dump()},
        resources=entry.resources | {"disk_mb": disk_mb(*folders)},
    )
    return entry.measured(partial(LanguageModel, plan.sampling, *folders), logs)


def _regressor(entry: Entry, recipe: RegressorSettings, plan: AnswerPlan) -> Entry:
    folder = TRAINED / recipe.name
    sizes = plan.written_logs if recipe.variant == "text-head" else section("papers_logs", SetSizes)
    entry = replace(entry, resources=entry.resources | {"disk_mb": disk_mb(folder)})
    return entry.measured(partial(Regressor.load, folder), read_test_logs(sizes, (recipe.case,)))


def _with_training(entry: Entry, recipe: Recipe) -> Entry:
    record = json.loads((TRAINED / recipe.name / TRAINING_RECORD).read_bytes())
    if "not_run" in record:
        raise UnreachableError(record["not_run"])
    return replace(entry, settings=entry.settings | record["links"], resources=record["budget"])
