import polars as pl
import pytest
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

from dertrust.core.metrics import METRIC_NAMES
from dertrust.papers.hub import UnreachableError, model_folder
from dertrust.papers.language_model import (
    LanguageModel,
    fine_tune,
    ideal_answer,
    parse_answer,
    prompt_ids,
)
from dertrust.papers.recipes import FineTuneSettings, ModelSource, Sampling

TEMPLATE = "{% for m in messages %}[{{ m.role }}]{{ m.content }}{% endfor %}[assistant]"
NEARLY_GREEDY = Sampling(runs=2, temperature=1e-4, max_new_tokens=6)


def tiny_chat_model(architecture, folder):
    """Random weights in the architecture of a real model, with a tokenizer of single bytes."""
    symbols = ["<|endoftext|>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    tokenizer = Tokenizer(models.BPE({symbol: rank for rank, symbol in enumerate(symbols)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, eos_token=symbols[0], chat_template=TEMPLATE
    ).save_pretrained(folder)
    config = AutoConfig.for_model(
        architecture,
        vocab_size=len(symbols),
        hidden_size=32,
        intermediate_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        num_key_value_heads=2,
        head_dim=16,
        initializer_range=0.3,
        tie_word_embeddings=False,
        **dict.fromkeys(("pad_token_id", "bos_token_id", "eos_token_id"), 0),
    )
    torch.manual_seed(0)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return folder


# The architectures of DeepSeek R1 1.5B, Gemma 2 and Phi-3-mini.
@pytest.mark.parametrize("architecture", ["qwen2", "gemma2", "phi3"])
def test_a_batch_with_a_shared_cache_writes_what_plain_generation_writes(architecture, tmp_path):
    extractor = LanguageModel(NEARLY_GREEDY, tiny_chat_model(architecture, tmp_path))
    extractor.model.float()  # In 16 bits, rounding alone changes which random token is likeliest.
    logs = ["EG: 1", "a longer log, EG: 2000"]
    expected = []
    for log in logs:
        ids = torch.tensor([prompt_ids(extractor.tokenizer, log, fine_tuned=False)])
        written = extractor.model.generate(ids, max_new_tokens=6)[0, ids.shape[1] :]
        expected += [extractor.tokenizer.decode(written, skip_special_tokens=True)] * 2
    assert extractor.answer(pl.DataFrame({"text": logs}))["answer"].to_list() == expected


def test_a_fine_tune_lowers_the_loss_and_its_adapter_is_applied(paper_logs, tmp_path):
    base = tiny_chat_model("qwen2", tmp_path / "base")
    settings = FineTuneSettings(
        base={"model": str(base)},
        case="solar-json",
        logs=50,
        batch_size=2,
        learning_rate=0.02,
        top_blocks=1,
    )
    progress = fine_tune(paper_logs, settings, tmp_path / "adapter", tmp_path / "checkpoint.pt")
    assert progress.validation_losses[-1] < 0.9 * progress.losses[0]

    before = LanguageModel(NEARLY_GREEDY, base).model.state_dict()
    after = LanguageModel(NEARLY_GREEDY, base, tmp_path / "adapter").model.state_dict()
    changed = [name for name in before if not before[name].equal(after[name])]
    assert changed
    assert all("layers.1." in name for name in changed)


@pytest.mark.parametrize(
    ("model", "cause"),
    [("nobody/nothing", "`download` is off"), ("./no/such/folder", "neither a folder")],
)
def test_an_unreachable_model_says_why(model, cause):
    with pytest.raises(UnreachableError, match=cause):
        model_folder(ModelSource(model=model, download=False))


def test_a_folder_without_weights_is_unreachable(tmp_path):
    with pytest.raises(UnreachableError, match="no safetensors"):
        model_folder(ModelSource(model=str(tmp_path)))


@pytest.mark.parametrize(
    ("answer", "availability"),
    [
        (ideal_answer(dict.fromkeys(METRIC_NAMES, 0.934)), 0.93),
        ("- **Availability**: 0.9\n- Reliability: 1", 0.9),
        ("<think>availability: 0.1</think> I cannot say", None),
        ("availability = 0.5, or rather availability = .75.", 0.75),
        ("availability = 1.25 - FUG / EG", None),
        ('{"availability": x}', None),
        ("availability: -3", -3.0),
        ("availability: 0.95, unavailability: 0.05", 0.95),
    ],
)
def test_answers_are_read_in_json_or_prose(answer, availability):
    assert parse_answer(answer)["availability"] == availability
