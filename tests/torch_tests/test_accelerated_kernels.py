"""The core's part in an accelerated layer: every width and instruction set, zeros, and threads."""

import pytest
from twins import assert_alike, features, graph, ours, outcome, pyg, torch, twins

from specgcn import _core

assert_close = torch.testing.assert_close


def in_float32(pair, x, *arguments):
    """Ours in float32 against PyG's in float64, relative to each result's largest value."""
    found = outcome(
        pair[0].float(), *(a.float() if a.is_floating_point() else a for a in (x, *arguments))
    )
    for ours_, theirs in zip(found, outcome(pair[1], x, *arguments), strict=True):
        assert_close(ours_.double(), theirs, rtol=0, atol=2e-5 * (1 + theirs.abs().max().item()))


@pytest.mark.parametrize(
    ("heads", "channels"), [(1, 1), (3, 2), (2, 7), (5, 12), (3, 16), (2, 37), (9, 48)]
)
def test_attention_at_every_width(isa, heads, channels):
    pair, x = twins(pyg.GATConv(4, channels, heads)), features(9, 4)
    assert_alike(pair, x, graph())
    in_float32(pair, x, graph())


@pytest.mark.parametrize("width", [1, 7, 16, 47])
def test_the_maximum_shares_a_gradient_among_ties(isa, width):
    pair, x = twins(pyg.GraphConv(width, 2, "max")), features(9, width).round()
    weights = torch.randint(-1, 3, (30,)).double().requires_grad_()
    assert_alike(pair, x, graph(), weights)
    in_float32(pair, x, graph(), weights)


@pytest.mark.parametrize("make", [lambda: pyg.SAGEConv(3, 3, "max"), lambda: pyg.GATConv(3, 3)])
def test_nan_reaches_the_nodes_that_it_does_in_pyg(make):
    x = features(9, 3, learned=False)
    x[6, 1] = torch.nan
    found, expected = (layer(x, graph()) for layer in twins(make()))
    assert_close(found, expected, equal_nan=True)
    assert 1 < found.isnan().any(1).sum() < 9


@pytest.mark.parametrize("make", [pyg.GCN, pyg.GraphSAGE, pyg.GIN, pyg.GAT])
@pytest.mark.parametrize("labelled", [0, 20, 21])
def test_a_bag_of_words_and_few_labels(isa, monkeypatch, make, labelled):
    """Both kinds of zeros are found. Skipping them changes nothing, in the core or in BLAS."""
    found = set()

    def watch(search):
        def spy(*arguments):
            if (result := search(*arguments)) is not None:
                found.add(search.__name__)
            return result

        monkeypatch.setattr(_core, search.__name__, spy)

    watch(_core.few_nonzeros)
    watch(_core.few_nonzero_rows)
    monkeypatch.setattr("specgcn.torch._affine._SHORTEST_FOR_BLAS", 10 if labelled == 21 else 200)
    monkeypatch.setattr("specgcn.torch._dense._FEWEST_PRODUCTS", 0)
    x, ends = (
        features(300, 141, learned=False) * (torch.rand(300, 141) < 0.03),
        graph(300, 300, 400),
    )
    pair = twins(make(141, 19, 2, 19))
    for model in pair:
        model.register_forward_hook(lambda module, given, out: out[50 : 50 + labelled])
    assert_alike(pair, x, ends)
    assert found == {"few_nonzeros", "few_nonzero_rows"}


@pytest.mark.parametrize("make", [pyg.GCN, pyg.GraphSAGE, pyg.GIN, pyg.GAT])
def test_a_graph_with_hubs_in_use_on_any_number_of_threads(make):
    """It is large enough for threads, and is used often enough to be planned."""
    ends = torch.stack([torch.randint(3000, (30_000,)), (3000 * torch.rand(30_000) ** 4).long()])
    pair, x = (
        twins(make(40, 24, 2, **{"heads": 3} if make is pyg.GAT else {})),
        features(3000, 40) / 30,
    )
    assert_alike(pair, x, ends)
    before, outputs = torch.get_num_threads(), []
    try:
        for threads in (1, 2, 3) * 4:
            torch.set_num_threads(threads)
            outputs.append(pair[0](x, ends))
    finally:
        torch.set_num_threads(before)
    assert_close(outputs[1:], outputs[:-1])
    assert set(ours.routes(pair[0]).values()) == {"specgcn"}
