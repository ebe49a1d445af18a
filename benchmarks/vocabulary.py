"""Each kind of tokenizer beside XLM-R and beside the plain tokenizers recipe of that kind, at 32,000 pieces.

All are trained on prose and news from before 2024, and their tokens are counted on the 2024 news. Training is timed
from the corpus's folder to a saved file. `encode_corpus` is the pass before pretraining; `encode_texts` is the saved
tokenizer on its own, as stock transformers would run it.
"""

from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import hojae
from benchmarks.harness import data, seconds
from benchmarks.plain_tokenizers import VOCAB_SIZE, train_plain
from hojae.corpus.shards import read_split
from hojae.pretrain.tokenizer.encoding import encode
from hojae.pretrain.tokenizer.settings import KINDS, UNK


def measure(scratch: Path) -> dict[str, Any]:
    news, corpus = pd.read_parquet(data("news/korean.parquet")), scratch / "corpus"
    news[news.time.dt.year < 2024].to_parquet(scratch / "earlier.parquet")
    hojae.build_corpus([data("prose"), scratch / "earlier.parquet"], corpus)
    later = news[news.time.dt.year == 2024]
    texts = [" ".join(text.split()) for text in later.title + " " + later.body.fillna("")]
    batches = list(read_split(corpus, "train"))
    xlm_r = Tokenizer.from_file(hf_hub_download("FacebookAI/xlm-roberta-base", "tokenizer.json"))
    reference = sum(map(len, plain_ids(xlm_r, [texts])))

    ratios, times, tokens = {}, {}, {}
    for kind in KINDS:
        out, peer_file = scratch / kind, scratch / f"plain-{kind}.json"
        training = seconds(partial(hojae.train_tokenizer, corpus, out, kind=kind, vocab_size=VOCAB_SIZE))
        peer_training = seconds(partial(train_plain, corpus, peer_file, kind))
        ours, peer = Tokenizer.from_file(str(out / "tokenizer.json")), Tokenizer.from_file(str(peer_file))
        peer_encoding = seconds(partial(plain_ids, peer, batches))
        for job, (mine, theirs) in {
            "train": (training, peer_training),
            "encode_corpus": (seconds(lambda ours=ours: list(encode(batches, ours))), peer_encoding),
            "encode_texts": (seconds(partial(plain_ids, ours, batches)), peer_encoding),
        }.items():
            ratios[f"{kind}_{job}"], times[f"{kind}_{job}"] = theirs / mine, {"hojae": mine, "plain": theirs}
        for name, tokenizer in {kind: ours, f"plain_{kind}": peer}.items():
            ids = [piece for text in plain_ids(tokenizer, [texts]) for piece in text]
            tokens[name] = {"tokens": len(ids), "fewer_than_xlm_r": 1 - len(ids) / reference, "unknown": ids.count(UNK)}
    return {"ratios": ratios, "seconds": times, "xlm_r_tokens": reference, "tokens": tokens}


def plain_ids(tokenizer: Tokenizer, batches: list[list[str]]) -> list[list[int]]:
    return [text.ids for batch in batches for text in tokenizer.encode_batch_fast(batch, add_special_tokens=False)]
