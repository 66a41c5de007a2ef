"""The cells of torch_geometric_temporal, accelerated, over a few steps in time."""

import importlib.util
import os
import runpy
from pathlib import Path

import pytest
from twins import assert_alike, features, graph, torch, twins

PACKAGE = importlib.util.find_spec("torch_geometric_temporal")
if not PACKAGE and not os.environ.get("SPECGCN_REQUIRE_EXTRAS"):
    pytest.skip("needs torch_geometric_temporal", allow_module_level=True)


def cell(file, name):
    """From its own file, since other parts of the package need compiled extensions."""
    return runpy.run_path(Path(PACKAGE.origin).with_name("nn") / f"{file}.py")[name]


class OverTime(torch.nn.Module):
    def __init__(self, cell):
        super().__init__()
        self.cell = cell

    def forward(self, signals, ends, weights):
        state = ()
        for x, step_weights in zip(signals, weights, strict=True):
            state = self.cell(x, ends, step_weights, *state)
            state = state if isinstance(state, tuple) else (state,)
        return state


@pytest.mark.parametrize(
    ("file", "name", "options", "batch"),
    [
        ("gconv_gru", "GConvGRU", {"K": 3}, ()),
        ("gconv_lstm", "GConvLSTM", {"K": 2, "normalization": "rw"}, ()),
        ("gc_lstm", "GCLSTM", {"K": 3}, ()),
        ("temporalgcn", "TGCN", {"improved": True, "cached": True}, ()),
        ("temporalgcn", "TGCN2", {"batch_size": 2}, (2,)),
    ],
)
def test_a_recurrent_cell(file, name, options, batch):
    model = OverTime(cell(f"recurrent/{file}", name)(4, 6, **options))
    pair = [twin.float() for twin in twins(model)]  # The cells make their first state in float32.
    assert_alike(pair, features(3, *batch, 9, 4).float(), graph(), 0.5 + torch.rand(3, 30))


def test_a_spatiotemporal_block():
    block = cell("attention/stgcn", "STConv")(9, 4, 6, 3, kernel_size=2, K=3)
    assert_alike(twins(block), features(2, 5, 9, 4), graph(), features(30, learned=False).abs())
