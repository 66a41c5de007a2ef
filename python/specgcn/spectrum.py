"""The ends of an operator's spectrum."""

from math import acosh, inf, sinh
from typing import Any

from ._arguments import as_real, as_tolerance
from ._together import collective
from .graph import as_laplacian
from .operator import Operator

# An eigenvalue further below 0 than this share of lambda_max is no rounding error.
_CLEARLY_NEGATIVE = 1e-3
# The same where a kernel could magnify it. A Laplacian rounded to float32 stays well within this.
_BARELY_NEGATIVE = 1e-5
# How far a filter's interval may overshoot, as a share of its width. Slack costs degree, and
# precision costs Lanczos steps. Kernels are steepest near 0, so an end there gets the finest.
_LAPLACIAN_SLACK, _SLACK, _ZERO = 0.1, 1e-3, 1e-11
# A spectrum must be this far within float64's range, since recurrences divide by its width.
_LEAST_SIZE, _MOST_SIZE = 1e-305, 1e305


@collective
def lambda_max(L: Any, *, tol: float = 1e-6) -> float:
    """Return the largest eigenvalue of a Hermitian operator or a graph, within `tol`, relative.

    It comes from the Lanczos iteration with a fixed start, and errs upwards, so it is safe as the
    end of a Chebyshev interval at any degree. The operator remembers it.

    >>> import specgcn as sg
    >>> round(lambda_max(sg.graphs.path(3)), 6)
    3.0
    """
    return extreme_eigenvalue(as_laplacian(L, distributed=True), relative=as_tolerance(tol))


def proven_bounds(operator: Operator) -> tuple[float, float]:
    """Return the `bounds` of an operator with a real spectrum, unless they are beyond float64."""
    operator._hermitian_twin()
    low, high = operator.bounds
    if not (low == high == 0 or _LEAST_SIZE <= max(-low, high) <= _MOST_SIZE):
        raise ValueError(
            f"the spectrum may reach {max(-low, high):.3g}, too near the limits of float64; "
            "rescale the weights"
        )
    return low, high


def holds_spectrum(operator: Operator, interval: tuple[float, float]) -> bool:
    """Whether `interval` is proven to hold the spectrum, but for the rounding of the proof."""
    low, high = operator.bounds
    slack = _ZERO * (interval[1] - interval[0])
    return interval[0] - slack <= low and high <= interval[1] + slack


def extreme_eigenvalue(
    operator: Operator, *, relative: float = 0, absolute: float = 0, smallest: bool = False
) -> float:
    """Return one end of the spectrum, erring outwards by at most the greater tolerance."""
    twin = operator._hermitian_twin()
    key = ("smallest" if smallest else "largest", relative, absolute)
    if key not in twin._known:
        proven_bounds(twin)
        twin._known[key] = twin._lanczos(relative, absolute, smallest) + 0.0  # not -0
    return float(twin._known[key])


def _passes(operator: Operator, limit: float, precision: float, *, smallest: bool) -> float | None:
    """Return an end of the spectrum if it lies beyond `limit`, asking Lanczos only if need be."""
    side, name = (-1, "smallest") if smallest else (1, "largest")
    known = operator._hermitian_twin()._known.copy()
    ends = [end for key, end in known.items() if key[0] == name]
    if any(side * end <= side * limit for end in (operator.bounds[not smallest], *ends)):
        return None
    end = extreme_eigenvalue(operator, absolute=precision, smallest=smallest)
    return end if side * end > side * limit else None


def refuse_negative(operator: Operator, slack: float) -> None:
    """Raise if an eigenvalue lies below ``-slack``."""
    if (lowest := _passes(operator, -slack, slack / 4, smallest=True)) is not None:
        rounding = -_CLEARLY_NEGATIVE * lowest
        if _passes(operator, rounding, rounding / 4, smallest=False) is None:
            raise ValueError(
                f"the matrix has the negative eigenvalue {lowest:.6g} and no positive one; if it "
                "is a Laplacian of the opposite sign, pass -L"
            )
        raise ValueError(
            f"the matrix has the negative eigenvalue {lowest:.6g}, so it is no Laplacian; if it "
            "is an adjacency, pass Graph(A), or use Filter or polynomial_filter"
        )


def as_semidefinite(L: Any, *, distributed: bool = False) -> Operator:
    """Return `L` as an operator, unless it is not Hermitian or has a negative eigenvalue."""
    operator = as_laplacian(L, distributed=distributed)
    if not operator._is_laplacian:
        refuse_negative(operator, _BARELY_NEGATIVE * max(map(abs, proven_bounds(operator))))
    return operator


def spectral_interval(operator: Operator) -> tuple[float, float]:
    """Return a close estimate of the spectrum's ends, erring outwards. A Laplacian's starts at 0.

    Lanczos proves nothing, so a result that rests on this must be checked for growth.
    """
    if operator._is_normalized_laplacian:
        return operator.bounds
    if operator._is_laplacian:
        return 0.0, extreme_eigenvalue(operator, relative=_LAPLACIAN_SLACK)
    low, high = proven_bounds(operator)
    width = inf
    while high - low < width / 2:  # Once the ends have moved far, they were found too loosely.
        width = high - low
        low = extreme_eigenvalue(operator, absolute=_SLACK * width, smallest=True)
        high = extreme_eigenvalue(operator, absolute=_SLACK * width)
    if -_SLACK * width < low < -_ZERO * width:
        low = extreme_eigenvalue(operator, absolute=_ZERO * width, smallest=True)
    return 0.0 if abs(low) <= _ZERO * width else low, max(low, high)


def chebyshev_interval(operator: Operator, degree: int, given: Any) -> tuple[float, float]:
    """Return ``(0, lambda_max)``, having made sure that T_degree stays within 2 on the spectrum."""
    if given is None:
        if operator._is_normalized_laplacian:
            return 0.0, 2.0
        operator._hermitian_twin()
        raise ValueError(
            "only a graph's normalised Laplacians have a default lambda_max; "
            "pass lambda_max=sg.lambda_max(L)"
        )
    high = as_real(given, "lambda_max")
    if high < 0:
        raise ValueError(
            f"lambda_max is {high}, but a Laplacian has no negative eigenvalue; "
            "pass lambda_max=sg.lambda_max(L), and -L for a Laplacian of the opposite sign"
        )
    proven_bounds(operator)
    # T_d(1 + 2 m) = 2 at this share m of the interval.
    margin = sinh(acosh(2) / (2 * max(degree, 1))) ** 2
    refuse_negative(operator, high * min(margin, _CLEARLY_NEGATIVE))
    slack = high * margin
    if (largest := _passes(operator, high + slack, slack / 64, smallest=False)) is not None:
        raise ValueError(
            f"lambda_max is {high}, but the spectrum reaches {largest:.6g}, where a polynomial of "
            f"degree {degree} would blow up; pass lambda_max=sg.lambda_max(L)"
        )
    return 0.0, high
