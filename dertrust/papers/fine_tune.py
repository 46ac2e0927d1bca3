"""Fine-tunes a chat model with LoRA to answer a log with its five metrics."""

from pathlib import Path
from typing import Any

import polars as pl
import torch
from peft import LoraConfig, get_peft_model
from torch import Tensor, nn

from dertrust.learning.device import Accelerator
from dertrust.papers.cases import training_logs
from dertrust.papers.hub import model_folder
from dertrust.papers.language_model import load_chat_model, prompt_ids
from dertrust.papers.loop import Progress, Training
from dertrust.papers.prompt import ideal_answer
from dertrust.papers.recipes import FineTuneSettings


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
