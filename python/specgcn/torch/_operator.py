"""A layer's normalised matrix in the core."""

import torch

from .. import _core
from .._runtime import lazy
from .._runtime.tokens import register
from ..operator import Backend, Definition

_AS_IT_IS = Definition()


class _GivenCore(Backend):
    def __init__(self, core: _core.Operator) -> None:
        self.core, self.matrix, self.definition = core, core.weights, _AS_IT_IS
        self.shape = self.matrix.shape


class ScaledOperator:
    """What a series needs of an `Operator`. Its entries may repeat, or be NaN, as PyG's may."""

    def __init__(self, core: _core.Operator) -> None:
        self.backend = _GivenCore(core)

    @lazy
    def token(self) -> int:
        return register(self)

    @lazy
    def H(self) -> ScaledOperator:
        """The transpose, which shares the pattern and its plan if the weights are symmetric."""
        is_symmetric = self.backend.matrix.is_hermitian(torch.get_num_threads())
        return ScaledOperator(_core.flipped(self.backend.core, True, False, is_symmetric))
