"""The GPT-2 tokenizer, built from the files of its model repository.

`tiktoken.get_encoding("gpt2")` fetches from a host that a utility's network seldom allows. These
files give the identical encoding, and come through a Hugging Face mirror or its local cache.
"""

from functools import cache

import tiktoken
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from tiktoken.load import data_gym_to_mergeable_bpe_ranks
from tiktoken_ext.openai_public import ENDOFTEXT, r50k_pat_str  # type: ignore[import-untyped]

GPT2_REPOSITORY = "openai-community/gpt2"
VOCABULARY_SIZE = 50_257
END_OF_TEXT = VOCABULARY_SIZE - 1


def gpt2_file(name: str) -> str:
    """The local path of one file of the repository, downloaded only if it is not cached."""
    cached = try_to_load_from_cache(GPT2_REPOSITORY, name)
    return cached if isinstance(cached, str) else hf_hub_download(GPT2_REPOSITORY, name)


@cache
def gpt2_ranks() -> dict[bytes, int]:
    """Each token's bytes and id, without the end-of-text token."""
    return data_gym_to_mergeable_bpe_ranks(gpt2_file("merges.txt"), gpt2_file("vocab.json"))


def encoding_from_ranks(ranks: dict[bytes, int]) -> tiktoken.Encoding:
    return tiktoken.Encoding(
        "gpt2", pat_str=r50k_pat_str, mergeable_ranks=ranks, special_tokens={ENDOFTEXT: END_OF_TEXT}
    )


@cache
def gpt2_encoding() -> tiktoken.Encoding:
    return encoding_from_ranks(gpt2_ranks())
