"""A chat model as an extractor: what it is asked, how it is sampled, and its LoRA fine-tune."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl
import torch
from peft import LoraConfig, PeftModel, get_peft_model
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.utils.logging import disable_progress_bar

from dertrust.core.metrics import DEFAULT_ALPHA, METRIC_NAMES
from dertrust.learning.device import Accelerator
from dertrust.papers.hub import model_folder
from dertrust.papers.loop import Progress, Training
from dertrust.papers.recipes import FineTuneSettings, Sampling, training_logs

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
    found = {
        name: re.findall(rf"(?i)(?<![a-z]){name}{_NUMBER}", conclusion) for name in METRIC_NAMES
    }
    return {name: float(numbers[-1]) if numbers else None for name, numbers in found.items()}


def load_chat_model(folder: Path, accelerator: Accelerator) -> tuple[Any, Any]:
    """The model on its device, and its tokenizer."""
    disable_progress_bar()  # type: ignore[no-untyped-call]
    model: Any = AutoModelForCausalLM.from_pretrained(
        folder, dtype=accelerator.half or torch.float32, use_safetensors=True
    )
    return model.to(accelerator.device), AutoTokenizer.from_pretrained(folder)


def prompt_ids(tokenizer: Any, log: str, fine_tuned: bool) -> list[int]:
    # No system message, which Gemma's template refuses.
    chat = [{"role": "user", "content": question(log, fine_tuned)}]
    return list(tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=False))


class LanguageModel:
    def __init__(self, sampling: Sampling, folder: Path, adapter: Path | None = None) -> None:
        self.model, self.tokenizer = load_chat_model(folder, Accelerator.best())
        if adapter:
            self.model = PeftModel.from_pretrained(self.model, adapter).merge_and_unload()
        self.sampling, self.fine_tuned = sampling, adapter is not None
        self.parameters: int = self.model.num_parameters()

    def answer(self, logs: pl.DataFrame) -> pl.DataFrame:
        torch.manual_seed(self.sampling.seed)
        batches = logs.iter_slices(self.sampling.batch_size)
        answers = [answer for batch in batches for answer in self._sample(batch["text"])]
        parsed = pl.DataFrame(map(parse_answer, answers), dict.fromkeys(METRIC_NAMES, pl.Float64))
        return parsed.with_columns(answer=pl.Series(answers))

    @torch.inference_mode()
    def _sample(self, logs: pl.Series) -> list[str]:
        """Each log's answers in turn. The runs share one pass over the prompts."""
        prompts = [torch.tensor(prompt_ids(self.tokenizer, log, self.fine_tuned)) for log in logs]
        ids, mask = (
            pad_sequence(rows, batch_first=True, padding_side="left").to(self.model.device)
            for rows in (prompts, [torch.ones_like(prompt) for prompt in prompts])
        )
        cache = self.model(
            ids[:, :-1],
            attention_mask=mask[:, :-1],
            position_ids=(mask[:, :-1].cumsum(dim=1) - 1).clamp(min=0),
            use_cache=True,
            logits_to_keep=1,
        ).cache
        runs = self.sampling.runs
        cache.batch_repeat_interleave(runs)
        written = self.model.generate(
            ids.repeat_interleave(runs, dim=0),
            attention_mask=mask.repeat_interleave(runs, dim=0),
            cache=cache,
            do_sample=True,
            temperature=self.sampling.temperature,
            max_new_tokens=self.sampling.max_new_tokens,
            pad_token_id=self.tokenizer.eos_token_id,
        )
        answers = written[:, ids.shape[1] :]
        return list(self.tokenizer.batch_decode(answers, skip_special_tokens=True))


def fine_tune(
    paper_logs: pl.DataFrame, settings: FineTuneSettings, out_folder: Path, checkpoint: Path
) -> Progress:
    """Train an adapter, and save it alone in `out_folder`."""
    logs = training_logs(paper_logs, settings.case, settings.logs)
    accelerator = Accelerator.best()
    base, tokenizer = load_chat_model(model_folder(settings.base), accelerator)
    torch.manual_seed(settings.seed)
    adapter = LoraConfig(
        task_type="CAUSAL_LM",
        r=settings.rank,
        lora_alpha=2 * settings.rank,
        target_modules=_linear_layers(base, settings.top_blocks),
    )
    model = get_peft_model(base, adapter)

    def loss(batch: pl.DataFrame, _done: float) -> Tensor:
        logs = batch.iter_rows(named=True)
        return torch.stack([_answer_loss(base, tokenizer, log) for log in logs]).mean()

    trained = [weights for weights in model.parameters() if weights.requires_grad]
    optimiser = torch.optim.AdamW(trained, settings.learning_rate)
    progress = Training(model, [optimiser], loss, settings, accelerator).run(logs, checkpoint)
    model.save_pretrained(str(out_folder))
    return progress


def _linear_layers(model: Any, top_blocks: int | None) -> list[str]:
    blocks = model.get_decoder().layers[-(top_blocks or 0) :]
    chosen = {layer for layer in blocks.modules() if isinstance(layer, nn.Linear)}
    return [name for name, layer in model.named_modules() if layer in chosen]


def _answer_loss(model: Any, tokenizer: Any, log: dict[str, Any]) -> Tensor:
    """Cross-entropy of the answer and its end, not of the prompt."""
    prompt = prompt_ids(tokenizer, log["text"], fine_tuned=True)
    answer = [
        *tokenizer.encode(ideal_answer(log), add_special_tokens=False),
        tokenizer.eos_token_id,
    ]
    ids = torch.tensor([prompt + answer], device=model.device)
    logits = model(ids[:, :-1], logits_to_keep=len(answer), use_cache=False).logits
    return nn.functional.cross_entropy(logits[0].float(), ids[0, len(prompt) :])
