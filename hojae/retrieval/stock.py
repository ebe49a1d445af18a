"""An embedder as sentence-transformers runs it."""

from pathlib import Path

import torch
from sentence_transformers import SentenceTransformer
from tokenizers import Tokenizer

from hojae.data.errors import InputError
from hojae.hub.chatter import quietly
from hojae.hub.download import module_folders
from hojae.inference.probes import PROBES
from hojae.inference.stock import Stock
from hojae.retrieval.prompts import ROLES, Prompt

_PROMPT_NAMES = {"query": ("query",), "document": ("document", "passage", "corpus")}


def load_model(folder: Path, attention: str | None = None) -> SentenceTransformer:
    """A plain encoder gets mean pooling."""
    for module in module_folders(folder):
        if any(module.glob("*.bin")) and not any(module.glob("*.safetensors")):
            raise InputError(f"{module} has no safetensors weights, and hojae never unpickles; save the model again")
    options = {"use_safetensors": True, "dtype": torch.float32, "attn_implementation": attention}
    try:
        with quietly():
            return SentenceTransformer(
                str(folder), device="cpu", local_files_only=True, trust_remote_code=False, model_kwargs=options
            )
    except Exception as error:  # each of the libraries under it has its own errors for a damaged file
        raise InputError(f"sentence-transformers cannot load {folder}: {str(error)[:200]}") from error


def prompt_for(model: SentenceTransformer, role: str) -> Prompt:
    text = next(filter(None, map(model.prompts.get, (*_PROMPT_NAMES[role], model.default_prompt_name))), "")
    is_pooled = not text or all(getattr(module, "include_prompt", True) for module in model)
    return Prompt(text, 0 if is_pooled else model.preprocess(["a"], prompt=text)["prompt_length"])


class StockEmbedder(Stock):
    def __init__(self, folder: Path, name: str, attention: str | None = None) -> None:
        super().__init__()
        self.model = model = load_model(folder, attention)
        if not hasattr(model.tokenizer, "backend_tokenizer"):
            raise InputError(f"{name} has a tokenizer written in Python; choose a model with a tokenizer.json")
        self.tokenizer = Tokenizer.from_str(model.tokenizer.backend_tokenizer.to_str())
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(model.max_seq_length)
        self.pad_id, self.separator_id = model.tokenizer.pad_token_id, None

        prompts = {role: prompt_for(model, role) for role in ROLES}
        self.uses_segments = any(prompt.unpooled for prompt in prompts.values())
        self.facts = {"prompts": prompts}
        prompt, texts = prompts["query"], [" ".join(pair).strip() for pair in PROBES]
        self.probes = prompt.tokens(self.tokenizer, texts)
        for text, probe in zip(texts, self.probes, strict=True):
            if model.preprocess([text], prompt=prompt.text or None)["input_ids"][0].tolist() != probe.ids:
                raise InputError(f"{name} prepares text otherwise than its tokenizer.json says; choose another")

    def forward(
        self, ids: torch.Tensor, segments: torch.Tensor | None = None, real: torch.Tensor | None = None
    ) -> torch.Tensor:
        """`segments` is 1 at the tokens that are read but not pooled."""
        encoder, *others = self.model
        features = encoder({"input_ids": ids} | ({} if real is None else {"attention_mask": real}))
        pooled = torch.ones_like(ids) if real is None else real
        features["attention_mask"] = pooled if segments is None else pooled * (1 - segments)
        for module in others:
            features = module(features)
        return features["sentence_embedding"][:, : self.model.truncate_dim]

    def word_table(self) -> torch.nn.Embedding:
        return self.model.transformers_model.get_input_embeddings()
