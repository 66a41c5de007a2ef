"""The routes that a tensor can take."""

import pytest


@pytest.fixture(params=["core", "torch", "cuda"])
def device(request, monkeypatch):
    """The core; the route for other devices, on the CPU; and that on a GPU, if there is one."""
    import torch

    from specgcn.torch import _backend

    if request.param == "torch":
        monkeypatch.setattr(_backend, "is_native", lambda x: False)
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    return "cuda" if request.param == "cuda" else "cpu"


@pytest.fixture(autouse=True)
def _one_seed():
    import torch

    torch.manual_seed(0)
