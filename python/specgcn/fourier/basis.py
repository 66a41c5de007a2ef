"""The graph Fourier transform."""

from math import inf
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigh

from .. import _core
from .._inputs import Array, Values, as_columns, as_count, as_finite_signal, as_numbers
from .._inputs.reordered import Reordered
from .._inputs.tables import Nodes, Order, table_behind
from ..filters.series import AnyKernel, evaluate
from ..graph import LaplacianLike, as_laplacian
from ..operator import Operator, hermitian_twin, proven_bounds
from .eigenpairs import lowest_eigenpairs

# LAPACK's fast solver indexes its 2 n^2 of work space with 32 bits, beside the matrix itself.
_MOST_DENSE_NODES, _DENSE_COPIES = 32_000, 3
# Up to this many nodes, or nodes per wanted pair, the dense solver is the faster one.
_FEW_NODES, _FEW_NODES_PER_PAIR = 300, 7
# It is also faster if more than this share of the matrix's entries are stored.
_FULL_SHARE = 0.2
# The sparse solver hands over once it has cost what the dense one would, which is
# _DENSE_COST n^3 + _DENSE_SET_UP. See `Costs`.
_DENSE_COST, _DENSE_SET_UP = 0.05, 1e7
# About how many vectors the sparse solver holds for each that is wanted.
_SPARSE_COPIES = 8


class FourierBasis:
    r"""The eigenvectors of a Laplacian, which are a graph's frequencies: all, or the `k` lowest.

    $$ L U = U \Lambda, \quad U^H M U = I $$

    $\Lambda$ has the eigenvalues on its diagonal. $M$ is the identity, or the diagonal matrix of
    the operator's mass, which on an rw Laplacian is the degrees. A full basis takes $O(n^3)$ time,
    so to filter a large graph use `Filter`.

    Parameters
    ----------
    L : Graph, Operator or matrix, shape (n, n)
        A Hermitian operator or an rw Laplacian. A graph means its combinatorial Laplacian.
    k : int, optional
        How many of the lowest eigenvalues to take. A transform keeps only those frequencies. The
        default is all.

    Attributes
    ----------
    eigenvalues : ndarray, shape (k,)
        Ascending and read-only. A repeated one appears as often as it repeats.
    eigenvectors : ndarray, shape (n, k)
        $U$, read-only. The first of each column's largest entries is real and positive.

    Examples
    --------
    >>> import specgcn as sg
    >>> U = sg.FourierBasis(sg.graphs.path(3))
    >>> U.eigenvalues.round(6), U.inverse(U.transform([1, 2, 4])).round(6)
    (array([0., 1., 3.]), array([1., 2., 4.]))
    """

    # For pickles that hold neither.
    _nodes = Nodes()
    _mass: Array | None = None

    def __init__(self, L: LaplacianLike, k: int | None = None) -> None:
        operator = as_laplacian(L)
        proven_bounds(operator)  # It refuses a spectrum that is complex or past the limits.
        n = operator.shape[0]
        k = n if k is None else as_count(k, "k", 1)
        if k > n:
            raise ValueError(f"k is {k}, but the operator has only {n} eigenvalues")
        values, vectors = _eigenpairs(hermitian_twin(operator), k)
        if operator.facts.twin:
            self._mass = operator.facts.mass
            vectors = vectors / np.sqrt(self._mass)[:, None]
        # A zero that has been rounded below 0 would be NaN to a kernel such as the square root.
        facts = operator.facts
        rounding = np.inf if facts.is_semidefinite else 1e-12 * max(map(abs, facts.bounds))
        self.eigenvalues: Array = np.where((-rounding < values) & (values < 0), 0, values)[:k]
        self.eigenvectors: Array = _with_fixed_phases(vectors[:, :k])
        self.eigenvalues.flags.writeable = self.eigenvectors.flags.writeable = False
        self._single: Array | None = None
        self._nodes = operator.axes[0]

    def __repr__(self) -> str:
        n, k = self.eigenvectors.shape
        return f"<FourierBasis: {k:,} frequencies on {n:,} nodes>"

    def transform(self, X: Values) -> Array:
        """Return how much of each frequency the signals hold.

        $$ C = U^H M X $$

        $M$ is the identity, unless the operator has a mass.

        Parameters
        ----------
        X : array_like, shape (n, ...)
            The signals, with a row for each node.

        Returns
        -------
        ndarray, shape (k, ...)
            The coefficients, with the frequencies on axis 0.

        Examples
        --------
        A constant signal has the lowest frequency alone.

        >>> import specgcn as sg
        >>> sg.FourierBasis(sg.graphs.path(4)).transform([1, 1, 1, 1]).round(6) + 0
        array([2., 0., 0., 0.])
        """
        spectrum, order = self._transform(X, "X")
        return spectrum if order.node_of_row is None else Reordered.of(spectrum, order, None)

    def inverse(self, coefficients: Values) -> Array:
        """Return the signals that have these coefficients.

        $$ X = U C $$

        Parameters
        ----------
        coefficients : array_like, shape (k, ...)
            The $C$ above, with the frequencies on axis 0.

        Returns
        -------
        ndarray, shape (n, ...)
            The signals, in the row order of any table that the coefficients came from.

        Examples
        --------
        >>> import specgcn as sg
        >>> U = sg.FourierBasis(sg.graphs.path(4), k=1)
        >>> U.inverse(U.transform([0, 1, 3, 8])).round(6)  # Only the mean is kept.
        array([3., 3., 3., 3.])
        """
        spectrum = as_finite_signal(coefficients, len(self.eigenvalues), "coefficients")
        result = _product(self._vectors_for(spectrum), spectrum)
        table = table_behind(coefficients)
        return self._nodes.order_of(table, "the transformed table").like(table).restore(result)

    @np.errstate(under="ignore")
    def convolve(self, f: Values, h: Values) -> Array:
        r"""Convolve two signals, by multiplying their transforms frequency by frequency.

        $$ U ((U^H M h) \odot (U^H M f)) $$

        Unlike filtering, this depends on the choice of eigenvectors.

        Parameters
        ----------
        f : array_like, shape (n, ...)
            The signals, with a row for each node.
        h : array_like, shape (n,) or that of f
            One signal for all of them, or one for each.

        Returns
        -------
        ndarray, shape of f
            The convolutions.

        Examples
        --------
        >>> import specgcn as sg
        >>> U = sg.FourierBasis(sg.graphs.path(3))
        >>> U.convolve([1, 2, 4], U.inverse([2, 2, 2])).round(6)
        array([2., 4., 8.])
        """
        (first, order), (second, _) = self._transform(f, "f"), self._transform(h, "h")
        order.refuse_other_order(h, "h")
        if second.ndim > 1 and second.shape != first.shape:
            wanted, given = ((len(self.eigenvectors), *x.shape[1:]) for x in (first, second))
            raise ValueError(f"h must be one signal or have shape {wanted}, not {given}")
        return order.restore(self.inverse((first.T * second.T).T))

    def filter(self, X: Values, response: AnyKernel | ArrayLike) -> Array:
        r"""Scale each frequency of the signals. No polynomial is needed, so the kernel may jump.

        $$ Y = U g(\Lambda) U^H M X $$

        Parameters
        ----------
        X : array_like, shape (n, ...)
            The signals, with a row for each node.
        response : callable or array_like, shape (k,)
            The kernel $g$, or its value at each eigenvalue.

        Returns
        -------
        ndarray, shape of X
            The filtered signals.

        Examples
        --------
        >>> import specgcn as sg
        >>> U = sg.FourierBasis(sg.graphs.path(3))
        >>> U.filter([1, 2, 6], lambda value: value < 2).round(6)
        array([0.5, 3. , 5.5])
        """
        if callable(response):
            gains = evaluate(response, self.eigenvalues)
        elif (gains := as_numbers(response, "response")).shape != self.eigenvalues.shape:
            raise ValueError(
                f"response must be a function or have shape {self.eigenvalues.shape}, "
                f"not {gains.shape}"
            )
        gains = as_finite_signal(gains, len(gains), "response")
        spectrum, order = self._transform(X, "X")
        precision = np.result_type(spectrum, 1j if gains.dtype.kind == "c" else 1.0)
        with np.errstate(under="ignore"):
            return order.restore(self.inverse((spectrum.T * gains.astype(precision)).T))

    def _transform(self, X: object, name: str) -> tuple[Array, Order]:
        X, order = self._nodes.gather(X, name)
        signal = as_finite_signal(X, len(self.eigenvectors), name)
        if self._mass is None:
            return _product(self._vectors_for(signal).T, signal.conj()).conj(), order
        # Masses can lie outside float32's range.
        with np.errstate(under="ignore"):
            spectrum = _product(self.eigenvectors.T, (signal.T.conj() * self._mass).T.copy()).conj()
            precision = np.result_type(signal, 1j if spectrum.dtype.kind == "c" else 1.0)
            return spectrum.astype(precision, copy=False), order

    @np.errstate(under="ignore")
    def _vectors_for(self, signal: Array) -> Array:
        if signal.real.dtype == np.float64:
            return self.eigenvectors
        if self._single is None:
            precision = "F" if np.iscomplexobj(self.eigenvectors) else "f"
            self._single = self.eigenvectors.astype(precision)
        return self._single


def _eigenpairs(operator: Operator, k: int) -> tuple[Array, Array]:
    """Return at least the k lowest of a Hermitian operator, by the faster of the two solvers."""
    n, itemsize = operator.shape[0], np.dtype(operator.dtype).itemsize
    room = _core.available_memory() / max(n * itemsize, 1)
    can_be_dense = n <= _MOST_DENSE_NODES and _DENSE_COPIES * n <= room
    is_small = n <= max(_FEW_NODES, _FEW_NODES_PER_PAIR * k)
    is_full = can_be_dense and operator.backend.matrix.entries > _FULL_SHARE * n * n
    held = _DENSE_COPIES * n if is_small else _SPARSE_COPIES * k
    if held > room or (is_small and not can_be_dense):
        raise ValueError(
            f"{k:,} eigenvectors of {n:,} nodes need about {held * n * itemsize / 1e9:,.0f} GB, "
            "which is too large; pass a small k for the lowest frequencies, or use Filter, which "
            "needs none"
        )
    if not is_small and not is_full:
        budget = _DENSE_COST * n**3 + _DENSE_SET_UP if can_be_dense else inf
        if pairs := lowest_eigenpairs(operator, k, budget):
            return pairs
        if not can_be_dense:
            raise ValueError(
                f"the eigenvalues around number {k} lie too close together to be told apart on "
                f"{n:,} nodes; pass another k, or use Filter, which needs none"
            )
    options: Any = {"subset_by_index": (0, k - 1)} if k < n / 4 else {"driver": "evd"}
    values, vectors = eigh(operator.tocsr().toarray("F"), overwrite_a=True, **options)
    return values, vectors


@np.errstate(under="ignore")
def _product(matrix: Array, signal: Array) -> Array:
    columns = as_columns(signal)
    if signal.dtype.kind == "c" and matrix.dtype.kind == "f":  # It needs no complex copy.
        result = (matrix @ columns.view(matrix.dtype)).view(signal.dtype)
    else:
        result = matrix @ columns
    return np.reshape(result, (len(matrix), *signal.shape[1:]))


def _with_fixed_phases(vectors: Array) -> Array:
    if vectors.size == 0:
        return vectors
    sizes = abs(vectors)
    # Symmetric graphs have exact ties, which rounding must not decide.
    leaders = np.argmax(sizes >= (1 - 1e-6) * sizes.max(axis=0), axis=0)
    return np.asarray(vectors * np.sign(vectors[leaders, np.arange(len(leaders))]).conj())
