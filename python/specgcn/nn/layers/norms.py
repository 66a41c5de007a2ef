"""Normalisation, fused with the ReLU, the dropout and the sum that end a residual block."""

from math import prod

import numpy as np

from ... import _core
from ..._inputs import Array
from .gate import Gradients, Layer, layer

#: Added to each variance, so that constant values are not divided by 0.
LEAST_VARIANCE = 1e-5


def _fused(
    weighted: tuple[Array, Array, Array],
    skip: Array | None,
    columns: Array | None,
    ending: tuple[bool, float, int],
    of_batch: bool = False,
) -> Layer:
    """Normalise `weighted`, which is (x, scale, shift), and end with (relu, rate, seed).

    `columns` stacks each channel's mean and inverse deviation. If None, each row uses its own.
    `of_batch` says that `columns` came from `x`, so that the gradient runs through it too.
    """
    x, scale, shift = weighted
    if not scale.shape == shift.shape == x.shape[-1:]:
        raise ValueError(f"scale and shift must each have shape {x.shape[-1:]}")
    given = *weighted, columns, LEAST_VARIANCE, *ending

    def pullback(gradient: Array, to_input: bool) -> Gradients:
        to_x, (to_scale, to_shift) = _core.norm_pullback(*given, gradient, of_batch)
        return (to_x, to_scale, to_shift) + (gradient,) * (skip is not None)

    return _core.norm(*given, skip), pullback


@layer
def layer_norm(
    x: Array,
    scale: Array,
    shift: Array,
    skip: Array | None = None,
    *,
    relu: bool = False,
    rate: float = 0,
    seed: int = 0,
) -> Layer:
    r"""Normalise each row by its own mean and variance.

    $$ y = \gamma \frac{x - \mu}{\sqrt{\sigma^2 + 10^{-5}}} + \beta $$

    The same pass can go on to apply a ReLU, then dropout, and then to add `skip`.

    Parameters
    ----------
    x : array_like, shape (..., channels)
        The features.
    scale, shift : array_like, shape (channels,)
        The learned $\gamma$ and $\beta$.
    skip : array_like, shape of x, optional
        Added last.
    relu : bool
        Whether a ReLU follows the normalisation.
    rate : float
        The chance of dropout for each value, after the ReLU.
    seed : int
        Chooses which values are dropped.

    Returns
    -------
    output : ndarray, shape of x
        The normalised features.
    pullback : callable
        Gives the gradients of `x`, `scale` and `shift`, and of `skip` if there is one.

    Examples
    --------
    >>> from specgcn.nn import layers
    >>> layers.layer_norm([[1, 3], [50, 10]], [1, 1], [0, 0])[0].round(3)
    array([[-1.,  1.],
           [ 1., -1.]])
    """
    return _fused((x, scale, shift), skip, None, (relu, rate, seed))


@layer
def batch_norm(
    x: Array,
    scale: Array,
    shift: Array,
    skip: Array | None = None,
    *,
    statistics: Array,
    momentum: float = 0,
    relu: bool = False,
    rate: float = 0,
    seed: int = 0,
) -> Layer:
    r"""Normalise each channel by its mean and variance over the rows.

    $$ y = \gamma \frac{x - \mu}{\sqrt{\sigma^2 + 10^{-5}}} + \beta $$

    The same pass can go on to apply a ReLU, then dropout, and then to add `skip`.

    Parameters
    ----------
    x : array_like, shape (..., channels)
        The features.
    scale, shift : array_like, shape (channels,)
        The learned $\gamma$ and $\beta$.
    skip : array_like, shape of x, optional
        Added last.
    statistics : ndarray of float, shape (2, channels)
        The running mean and variance.
    momentum : float
        At 0, `statistics` is used and left alone. Otherwise the mean and variance of `x` are used,
        and `statistics` moves this share of the way to them, in place.
    relu : bool
        Whether a ReLU follows the normalisation.
    rate : float
        The chance of dropout for each value, after the ReLU.
    seed : int
        Chooses which values are dropped.

    Returns
    -------
    output : ndarray, shape of x
        The normalised features.
    pullback : callable
        Gives the gradients of `x`, `scale` and `shift`, and of `skip` if there is one.

    Examples
    --------
    >>> import numpy as np
    >>> from specgcn.nn import layers
    >>> running = np.zeros((2, 1))
    >>> output, _ = layers.batch_norm([[2], [6]], [1], [0], statistics=running, momentum=0.5)
    >>> output.ravel().round(3), running.ravel()
    (array([-1.,  1.]), array([2., 2.]))
    """
    if statistics.shape != (2, *x.shape[-1:]):
        raise ValueError(f"the mean and the variance must each have shape {x.shape[-1:]}")
    columns = statistics.astype(x.dtype)
    if momentum := momentum * bool(x.size):
        columns = _core.column_moments(x.reshape(prod(x.shape[:-1]), x.shape[-1]))
        if np.isinf(columns[1]).any():  # Every output would be the shift.
            raise ValueError(f"the variance of x is too large for {x.dtype}; scale x down")
        statistics += momentum * (columns - statistics)
    columns[1] = 1 / np.sqrt(columns[1] + LEAST_VARIANCE)
    return _fused((x, scale, shift), skip, columns, (relu, rate, seed), bool(momentum))
