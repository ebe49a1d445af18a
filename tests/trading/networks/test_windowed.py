"""Each network's defining mechanism, beside its formula written out."""

import math

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

from benchmarks.book_peers import twin
from hojae.trading.networks import attention
from hojae.trading.networks.mixers import BiN, Mix
from hojae.trading.networks.shape import NETWORKS, Shape, build
from hojae.trading.networks.windowed import Split

CLOSE = {"atol": 2e-5, "rtol": 1e-4}


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def awake(name, **sizes):
    """With a head that is not zero."""
    network = build(name, Shape(**{"window": 24, "features": 11, "width": 16, "book": 8} | sizes))
    torch.nn.init.normal_(network.head.weight, std=0.1)
    return network.eval()


def parts(queries=24, keys=24):
    return torch.randn(2, 2, queries, 4), torch.randn(2, 2, keys, 4), torch.randn(2, 2, keys, 4)


def attend(query, keys, values):
    return (keys @ query / 2).softmax(0) @ values


@pytest.mark.parametrize(
    ("name", "sizes", "count"),
    [
        ("mlp", {}, 266_819),
        ("lstm", {}, 701_075),
        ("dlstm", {}, 173_903),  # the paper's 193,903 includes 20,000 that its code never uses
        ("deeplob", {}, 143_907),
        ("deeplob-seq2seq", {"window": 50, "horizons": 5}, 176_419),
        ("deeplob-attention", {"window": 50, "horizons": 5}, 177_699),
    ],
)
def test_published_sizes(name, sizes, count):
    shape = {"window": 100, "features": 41, "book": 41, "width": NETWORKS[name].published_width} | sizes
    network = build(name, Shape(**shape))
    trained = sum(weights.numel() for weights in network.parameters() if weights.requires_grad)
    running = sum(held.numel() for label, held in network.named_buffers() if "running" in label)
    assert trained + running * (name == "deeplob-attention") == count  # Keras counts a batch norm's statistics


@pytest.mark.parametrize("name", NETWORKS)
def test_an_output_depends_on_its_own_window_alone_and_survives_saving(name):
    network, windows = awake(name, horizons=2, outputs=4), torch.randn(5, 24, 11)
    again = awake(name, horizons=2, outputs=4)  # whose random draws differ
    again.load_state_dict(network.state_dict())
    outputs = network(windows)
    assert outputs.shape == (5, 2, 4)
    assert outputs.std(0).min() > 0
    assert_close(again(windows[3:4]), outputs[3:4], **CLOSE)

    network.train()(windows).square().sum().backward()
    assert not [label for label, own in network.named_parameters() if own.requires_grad and own.grad is None]


@pytest.mark.parametrize("name", ["dlstm", "deeplob"])
def test_the_fast_forms_equal_the_plain_ones_with_their_gradients(name):
    ours, windows = awake(name, features=41, book=41).double().train(), torch.randn(6, 24, 41).double()
    plain = twin(name, ours).double()
    plain.load_state_dict(dict(zip(plain.state_dict(), ours.state_dict().values(), strict=True)))
    outputs = ours(windows)[:, 0], plain(windows)
    assert_close(*outputs, **CLOSE)
    sum(output.square().sum() for output in outputs).backward()
    assert_close([own.grad for own in ours.parameters()], [own.grad for own in plain.parameters()], **CLOSE)


def test_deeplob_reads_a_stretch_as_its_windows():
    network, stretches = awake("deeplob"), torch.randn(3, 24 + 3 * 6, 11)
    windows = torch.stack([stretch[first : first + 24] for stretch in stretches for first in (0, 6, 12, 18)])
    assert_close(network(stretches), network(windows), **CLOSE)


def test_the_trend_is_a_centred_mean_with_its_ends_repeated():
    rows = torch.randn(1, 30, 2)
    plain = torch.stack([rows[:, torch.arange(step - 12, step + 13).clamp(0, 29)].mean(1) for step in range(30)], 1)
    assert_close(Split(30)(rows), (rows - plain, plain))


def test_the_lstms_recur_over_time():
    windows, lstm, dlstm = torch.randn(2, 24, 11), awake("lstm"), awake("dlstm-time")

    def stepped(layers, rows):
        state, outputs = None, []
        for step in range(24):
            output, state = layers(rows[:, step, None], state)
            outputs.append(output[:, 0])
        return torch.cat(outputs, 1)

    assert_close(lstm.summarise(windows), lstm.path(stepped(lstm.lstm, windows)), **CLOSE)
    remainder, trend = Split(24)(windows)
    assert_close(dlstm.summarise(windows), stepped(dlstm.remainder, remainder) + stepped(dlstm.trend, trend), **CLOSE)


@pytest.mark.parametrize("name", ["deeplob-seq2seq", "deeplob-attention"])
def test_a_decoder_is_fed_its_last_answer_and_its_context(name):
    network, window = awake(name, horizons=3), torch.randn(1, 24, 11)
    encoded, state = network.encoder(network.convolutions(window))
    said, context, answers = torch.tensor([1.0, 0, 0]), encoded[0, -1], []
    for step in range(3):
        decoded, state = network.decoder(torch.cat([said, context])[None, None], state)
        if name == "deeplob-attention":
            context = network.norms[step](((encoded[0] @ decoded[0, 0]).softmax(0) @ encoded[0])[None])[0]
        answers.append(network.head(torch.cat([decoded[0, 0], context])))
        said = answers[-1].softmax(0)
    assert encoded.shape[1] == 24
    assert_close(network(window)[0], torch.stack(answers), **CLOSE)


@pytest.mark.parametrize(
    ("seen", "keys_seen"),
    [(None, range(24)), (attention.causal(24), range(21)), (attention.log_sparse(24), [4, 12, 16, 18, 19, 20])],
)
def test_a_step_attends_to_the_keys_that_it_may_see(seen, keys_seen):
    queries, keys, values = parts()
    plain = attend(queries[1, 0, 20], keys[1, 0, list(keys_seen)], values[1, 0, list(keys_seen)])
    assert_close(attention.Full(seen)(queries, keys, values)[1, 0, 20], plain, **CLOSE)


def test_logtrans_makes_its_queries_from_the_last_three_steps():
    own, rows = awake("logtrans").encoder.layers[0].own, torch.randn(1, 24, 16)
    convolution = own.queries[1]
    assert_close(own.queries(rows)[0, 9], (convolution.weight * rows[0, 7:10].T).sum((1, 2)) + convolution.bias)
    assert own.mix.seen[20].sum() == 6


def test_pyraformer_sees_neighbours_children_and_parent():
    seen = attention.pyramid([22, 5, 1], 4)
    assert seen[9].nonzero()[:, 0].tolist() == [7, 8, 9, 10, 11, 22 + 2]
    assert seen[22 + 4].nonzero()[:, 0].tolist() == [16, 17, 18, 19, 20, 21, 24, 25, 26, 27]
    assert awake("pyraformer", window=22).last == [21, 26, 27]


@pytest.mark.parametrize("is_causal", [False, True])
def test_informer_attends_with_its_least_even_queries_alone(is_causal):
    mix, (queries, keys, values) = attention.ProbSparse(24, 24, is_causal).eval(), parts()
    mixed, (q, k, v) = mix(queries, keys, values)[1, 1], (queries[1, 1], keys[1, 1], values[1, 1])
    tried = [k[mix.sample[step]] @ q[step] for step in range(24)]
    active = sorted(range(24), key=lambda step: tried[step].sum() / 24 - tried[step].max())[: 3 * 4]
    for step in range(24):
        end = step + 1 if is_causal else 24
        lazy = v[:end].sum(0) if is_causal else v.mean(0)
        assert_close(mixed[step], attend(q[step], k[:end], v[:end]) if step in active else lazy, **CLOSE)
    assert awake("informer").encoder(torch.randn(1, 24, 16)).shape[1] == 12


def test_reformer_attends_within_sorted_chunks_and_weighs_its_rounds():
    mix, (queries, keys, values) = attention.Hashed(24, 4).eval(), parts()
    q, v, outputs, masses = queries[1, 0], values[1, 0], torch.zeros(4, 24, 4), torch.zeros(4, 24)
    for turn, rotation in enumerate(mix.rotations):
        buckets = torch.cat([q @ rotation, -q @ rotation], 1).argmax(1).tolist()
        order = sorted(range(24), key=lambda step: (buckets[step], step))
        for rank, step in enumerate(order):
            near = [order[n] for n in range(rank // 4 * 4 - 4, rank // 4 * 4 + 4) if order[n] != step]
            units = q[near] / q[near].norm(dim=1, keepdim=True)
            outputs[turn, step], masses[turn, step] = attend(q[step], units, v[near]), (units @ q[step] / 2).exp().sum()
    plain = (outputs * (masses / masses.sum(0))[..., None]).sum(0)
    assert_close(mix(queries, keys, values)[1, 0], plain, **CLOSE)


@pytest.mark.parametrize(("length", "read"), [(24, 24), (25, 16)])
def test_autoformer_shifts_the_values_by_the_best_lags(length, read):
    queries, keys, values = parts(length, read)
    q, (k, v) = queries[1], (functional.pad(rows[1], (0, 0, 0, length - read)) for rows in (keys, values))
    agreement = torch.stack([(q.roll(-lag, 1) * k).sum(1).mean() for lag in range(length)])
    best = agreement.topk(int(3 * math.log(length)))
    plain = sum(weight * v.roll(-int(lag), 1) for weight, lag in zip(best.values.softmax(0), best.indices, strict=True))
    assert_close(attention.AutoCorrelation(length).eval()(queries, keys, values)[1], plain, **CLOSE)


def test_an_autoformer_layer_keeps_the_remainder_and_hands_on_the_trends():
    layer, rows = awake("autoformer").encoder.layers[0], torch.randn(1, 24, 16)
    middle, first = Split(24)(rows + layer.own(rows, rows))
    last, second = Split(24)(middle + layer.feed(middle))
    assert_close(layer(rows), (last, first + second))


def filtered(block, spectrum, length):
    whole = torch.zeros(2, 2, length // 2 + 1, 4, dtype=torch.complex64)
    whole[:, :, block.spectrum.modes] = (spectrum[:, :, :, None] @ torch.complex(*block.matrices))[:, :, :, 0]
    return torch.fft.irfft(whole, length, 2)


def test_fedformer_filters_each_kept_frequency_where_it_was():
    block, (queries, keys, values) = attention.Fourier(150, 2, 4), parts(150, 150)
    assert len(block.spectrum.modes) == 64 < block.spectrum.modes.max()
    plain = filtered(block, torch.fft.rfft(queries, dim=2)[:, :, block.spectrum.modes], 150)
    assert_close(block(queries, keys, values), plain, **CLOSE)


def test_fedformer_attends_between_frequencies():
    block, (queries, keys, values) = attention.FourierCross(36, 24, 2, 4), (part / 20 for part in parts(36, 24))
    q, k, v = (torch.fft.rfft(rows, dim=2)[:, :, : rows.shape[2] // 2] for rows in (queries, keys, values))
    assert_close(block(queries, keys, values) * 64, filtered(block, (q @ k.mT).tanh() @ v, 36), **CLOSE)


def test_bin_blends_z_scores_over_time_and_over_features():
    windows = torch.randn(2, 6, 5).index_fill(2, torch.tensor([0]), 3)
    over_time, over_features = ((windows - windows.mean(n, True)) / windows.std(n, keepdim=True) for n in (1, 2))
    assert_close(BiN(6, 5)(windows), (over_time.nan_to_num() + over_features) / 2)


def test_tlob_attends_along_each_axis_in_turn_and_mlplob_does_not():
    mix, rows = Mix(4, shrinks=False, attends=True), torch.randn(1, 6, 4)
    q, k, v = mix.attend.project(rows[0]).chunk(3, 1)
    attended = mix.attend.norm(rows[0] + mix.attend.out(torch.stack([attend(query, k, v) for query in q])))
    assert_close(mix(rows)[0].T, rows[0] + functional.gelu(mix.norm(attended + mix.layers(attended))), **CLOSE)
    assert [layer.attend.out.in_features for layer in awake("tlob").layers[:8]] == [16, 24] * 4
    mix = awake("mlplob").layers[1]
    rows = torch.randn(1, 16, 24)
    assert_close(mix(rows).mT, functional.gelu(mix.norm(rows + mix.layers(rows))))
