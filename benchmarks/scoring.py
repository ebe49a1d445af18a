"""The default model beside transformers' pipeline, ONNX Runtime and OpenVINO.

Every peer gets its texts sorted by length, and the better of two batch sizes.
"""

import json
import subprocess
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import hojae
from benchmarks import stock_runtimes
from benchmarks.harness import apart, data, peer_python, seconds
from hojae.data.text import LABELS
from hojae.workflows.default_model import default_model

HEADLINE = "비트코인, 저항선 뚫고 급등"
Texts = dict[str, list[tuple[str, str]]]
Result = dict[str, Any]  # seconds for each kind of text, and the headlines' probabilities


def measure(scratch: Path) -> dict[str, Any]:
    model, inputs = default_model(), real_texts()
    results = {"hojae": apart(ours, model, inputs), **runtimes(model, inputs, scratch)}
    results |= {f"pipeline_{dtype}": apart(pipeline, model, inputs, dtype) for dtype in ("float32", "bfloat16")}
    exact = np.array(results["pipeline_float32"]["probabilities"])
    return {
        **ratios(results),
        "labels_equal_to_fp32": {
            name: float((np.argmax(result["probabilities"], 1) == exact.argmax(1)).mean())
            for name, result in results.items()
        },
        "largest_gap_to_fp32": {
            name: float(np.abs(result["probabilities"] - exact).max()) for name, result in results.items()
        },
    }


def ratios(results: dict[str, Result]) -> dict[str, Any]:
    times = {name: result["seconds"] for name, result in results.items()}
    peers = [(peer, kind) for peer in times if peer != "hojae" for kind in times[peer]]
    return {
        "ratios": {f"{peer}_{kind}": times[peer][kind] / times["hojae"][kind] for peer, kind in peers},
        "seconds": times,
    }


def real_texts() -> Texts:
    news = hojae.read_news(data("news/korean.parquet")).drop_duplicates("title")
    articles = news[news.body.str.len() > 1000].sample(100, random_state=0)
    return {
        "one_headline": [(HEADLINE, "")],
        "headlines": [(title, "") for title in news.title.sample(1500, random_state=0)],
        "articles": list(zip(articles.title, articles.body.str.replace("\n", " "), strict=True)),
    }


def ours(model: Path, inputs: Texts) -> Result:
    sentiment = hojae.Sentiment.load(model)
    times = {"one_headline": seconds(lambda: sentiment(HEADLINE), 30)}
    for name in ("headlines", "articles"):
        times[name] = seconds(lambda texts=inputs[name]: sentiment.score(*zip(*texts, strict=True)), 2)
    scores = sentiment.score([title for title, _ in inputs["headlines"]])
    return {"seconds": times, "probabilities": scores[list(LABELS)].to_numpy()}


def pipeline(model: Path, inputs: Texts, dtype: str) -> Result:
    import transformers

    classify = transformers.pipeline("text-classification", str(model), dtype=dtype, top_k=None, truncation=True)
    result: Result = {"seconds": {"one_headline": seconds(lambda: classify(HEADLINE), 30)}}
    for name in ("articles", "headlines"):
        order, scores = np.argsort([len(classify.tokenizer.tokenize(title)) for title, _ in inputs[name]]), []
        texts = [inputs[name][place] for place in order]
        rows = [{"text": title, "text_pair": body} if body else title for title, body in texts]
        result["seconds"][name] = min(
            seconds(lambda rows=rows, size=size, scores=scores: scores.append(classify(rows, batch_size=size)))
            for size in stock_runtimes.BATCH_SIZES[name]
        )
    by_label = [{entry["label"]: entry["score"] for entry in row} for row in scores[0]]
    return result | {"probabilities": pd.DataFrame(by_label, order).sort_index()[list(LABELS)].to_numpy()}


def runtimes(model: Path, inputs: Texts, scratch: Path) -> dict[str, Result]:
    interpreter = prepare_runtimes(model, scratch)
    (scratch / "texts.json").write_text(json.dumps(inputs))
    for name in stock_runtimes.RUNTIMES:
        subprocess.run([interpreter, stock_runtimes.__file__, name, scratch], check=True, stdout=subprocess.DEVNULL)
    return {name: json.loads((scratch / f"{name}.json").read_bytes()) for name in stock_runtimes.RUNTIMES}


def prepare_runtimes(model: Path, scratch: Path) -> Path:
    """Leave their networks in `scratch`, and return their interpreter."""
    pinned = (f"{name}=={version(name)}" for name in ("onnx", "openvino", "tokenizers"))
    interpreter = peer_python("onnxruntime", "sympy", *pinned)
    if not (scratch / "int8.onnx").exists():
        apart(stock_export, model, scratch)
        subprocess.run([interpreter, stock_runtimes.__file__, "optimise", scratch], check=True)
    return interpreter


def stock_export(model: Path, folder: Path) -> None:
    import torch

    from hojae.encoder.checkpoints import load_classifier

    checkpoint = load_classifier(model, attn_implementation="eager")
    checkpoint.plain_tokenizer().save(str(folder / "tokenizer.json"))
    checkpoint.model.config.save_pretrained(folder)
    example = checkpoint.tokenizer([HEADLINE, "보합"], padding=True, return_token_type_ids=True, return_tensors="pt")
    # The older exporter with eager attention is the one whose attention the optimiser can fuse.
    names = ["input_ids", "attention_mask", "token_type_ids"]
    options = {"input_names": names, "dynamic_axes": {name: {0: "texts", 1: "tokens"} for name in names}}
    torch.onnx.export(
        checkpoint.model, (), folder / "model.onnx", kwargs=dict(example), dynamo=False, opset_version=17, **options
    )
