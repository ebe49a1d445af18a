"""From a stock model to the files that OpenVINO runs."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import torch

from hojae.hub.chatter import quietly
from hojae.inference.compiled import NETWORK, WORDS, openvino
from hojae.inference.stock import Stock


class _GivenWords(torch.nn.Module):
    """A stock model that is handed its word vectors, in place of looking them up."""

    def __init__(self, stock: Stock) -> None:
        super().__init__()
        self.stock = stock

    def forward(self, words: torch.Tensor, ids: torch.Tensor, segments: torch.Tensor | None = None) -> torch.Tensor:
        with self.stock.word_table().register_forward_hook(lambda *_: words):
            return self.stock(ids, segments)


@torch.no_grad()
def convert(stock: Stock, folder: Path) -> None:
    table = stock.word_table()
    words = table(torch.arange(table.num_embeddings))  # by its own forward, which may scale them
    np.save(folder / WORDS, words.numpy())
    longest = max(stock.probes, key=lambda probe: len(probe.ids))  # on which a model takes no short cut
    ids, segments = (torch.tensor([row, row]) for row in longest)
    inputs = (words[ids], ids, segments)[: 2 + stock.uses_segments]
    shapes = [[-1, -1, *one.shape[2:]] for one in inputs]
    with warnings.catch_warnings(action="ignore"), quietly():
        network = openvino.convert_model(_GivenWords(stock), example_input=inputs, input=shapes)
    openvino.save_model(network, folder / NETWORK, compress_to_fp16=False)
    _keep_residuals_exact(folder / NETWORK)


def _keep_residuals_exact(path: Path) -> None:
    """Have the residual sums and their norms stay in fp32, which costs next to nothing and halves bf16's error.

    The mark for that can be set only in the file.
    """
    network = openvino.Core().read_model(path)  # whose nodes have the names that saving gave them
    norms = [node for node in network.get_ops() if node.get_type_name() == "MVN"]
    exact = {node.get_friendly_name() for norm in norms for node in (*_sums_into(norm), norm, *_scaling_of(norm))}
    tree = ElementTree.parse(path)
    for layer in tree.iter("layer"):
        if layer.get("name") in exact:
            if (marks := layer.find("rt_info")) is None:
                marks = ElementTree.SubElement(layer, "rt_info")
            ElementTree.SubElement(marks, "attribute", name="precise", version="0")
    tree.write(path)


def _sums_into(node: openvino.Node) -> Iterator[openvino.Node]:
    """Not a product's bias, whose mark would pass to the product."""
    for source in _sources(node):
        if source.get_type_name() == "Add" and all(term.get_type_name() != "MatMul" for term in _sources(source)):
            yield source
            yield from _sums_into(source)


def _scaling_of(node: openvino.Node) -> Iterator[openvino.Node]:
    """A norm's weight and then its bias, as far as it has them."""
    for kind in ("Multiply", "Add"):
        node, *others = (target.get_node() for target in node.output(0).get_target_inputs())
        if others or node.get_type_name() != kind:
            return
        yield node


def _sources(node: openvino.Node) -> list[openvino.Node]:
    return [value.get_node() for value in node.input_values()]
