import pytest
import torch
from pytorch_tabnet import sparsemax as reference_sparsemax
from pytorch_tabnet import tab_network
from torch.nn.functional import cross_entropy

from hojae.trading.networks.tabnet import SPARSITY, TabNet, sparsemax

FEATURES = 12


def counterparts(theirs):
    """pytorch-tabnet's tensors, in order, under the name of the one of ours that holds them."""
    encoder = theirs.tabnet.encoder
    transformers = [encoder.initial_splitter, *encoder.feat_transformers]
    layers = [layer for each in transformers for layer in (*each.shared.glu_layers, *each.specifics.glu_layers)]
    norms = {
        "input_norm": [encoder.initial_bn],
        "norms": [layer.bn.bn for layer in layers],
        "attention_norms": [step.bn.bn for step in encoder.att_transformers],
    }
    parts = ("weight", "bias", "running_mean", "running_var")
    return {
        "shared.0": [layers[0].fc.weight],
        "shared.1": [layers[1].fc.weight],
        "own": [layer.fc.weight for each in transformers for layer in each.specifics.glu_layers],
        "attention": [step.fc.weight for step in encoder.att_transformers],
        "head": [theirs.tabnet.final_mapping.weight],
        **{f"{name}.{part}": [getattr(norm, part) for norm in norms[name]] for name in norms for part in parts},
    }


def flat(tensors):
    return torch.cat([tensor.flatten() for tensor in tensors])


@pytest.mark.parametrize("rows", [20, 300, 1024, 1025])
def test_outputs_gradients_and_running_statistics_equal_pytorch_tabnets(rows, monkeypatch):
    monkeypatch.setattr(torch, "FloatTensor", torch.DoubleTensor)  # in which it keeps the root of a half
    torch.manual_seed(0)
    theirs = tab_network.TabNet(FEATURES, 3, group_attention_matrix=torch.eye(FEATURES).double()).double()
    for parameter in theirs.parameters():
        parameter.data += torch.randn_like(parameter) / 10
    ours, others = TabNet(FEATURES, 3).double(), counterparts(theirs)
    for name, tensors in others.items():
        ours.state_dict()[name].view(-1).copy_(flat(tensors).detach())

    values, classes = torch.randn(rows, FEATURES).double() * 2 + 1, torch.randint(3, (rows,))
    for training in (True, False):
        scores, entropy = ours.train(training)(values)
        their_scores, their_sparsity = theirs.train(training)(values)
        torch.testing.assert_close(scores, their_scores)
        torch.testing.assert_close(entropy / rows, -their_sparsity)
        (cross_entropy(scores, classes) + SPARSITY * entropy / rows).backward()
        (cross_entropy(their_scores, classes) - 1e-3 * their_sparsity).backward()
        for name, parameter in ours.named_parameters():
            gradient = flat(tensor.grad for tensor in others[name])
            torch.testing.assert_close(parameter.grad.flatten(), gradient)
        for name, tensors in others.items():
            torch.testing.assert_close(ours.state_dict()[name].flatten(), flat(tensors))


def test_first_weights_are_spread_like_pytorch_tabnets():
    ours = TabNet(200, 50, width=32)
    theirs = tab_network.TabNet(200, 50, 32, 32, group_attention_matrix=torch.eye(200)).tabnet
    shared = theirs.encoder.initial_splitter.shared.glu_layers[0].fc.weight
    for own, other in ((ours.shared[0], shared), (ours.head, theirs.final_mapping.weight)):
        assert own.std().item() == pytest.approx(other.std().item(), rel=0.12)


@pytest.mark.parametrize("spread", [0, 0.01, 1, 100])
def test_sparsemax_equals_the_one_that_sorts(spread):
    scores = (torch.randn(3, 40, 50, generator=torch.Generator().manual_seed(0)) * spread).round(
        decimals=2
    )  # with ties
    expected = reference_sparsemax.sparsemax(scores.mT.flatten(0, 1).clone(), -1)
    torch.testing.assert_close(sparsemax(scores).mT.flatten(0, 1), expected, atol=3e-5, rtol=0)
