"""A chat model as an extractor: asked through its own template, and sampled several times."""

from pathlib import Path
from typing import Any

import polars as pl
import torch
from peft import PeftModel
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.utils.logging import disable_progress_bar

from dertrust.core.metrics import METRIC_NAMES
from dertrust.learning.device import Accelerator
from dertrust.papers.prompt import parse_answer, question
from dertrust.papers.recipes import Sampling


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
