"""Whether an operator's spectrum is real, and where it ends."""

from math import acosh, inf, sinh

from .._inputs import Interval, as_real
from .backend import Query
from .operator import Operator

# An eigenvalue further below 0 than this share of lambda_max is no rounding error.
_CLEARLY_NEGATIVE = 1e-3
# How far a filter's interval may overshoot, as a share of its width. Slack costs degree, and
# precision costs Lanczos steps. Kernels are steepest near 0, so an end there gets the finest.
_LAPLACIAN_SLACK, _SLACK, _ZERO = 0.1, 1e-3, 1e-11
# A spectrum must be this far within float64's range, since recurrences divide by its width.
_LEAST_SIZE, _MOST_SIZE = 1e-305, 1e305


def hermitian_twin(operator: Operator) -> Operator:
    """Return a Hermitian operator with this spectrum: itself, or for rw the sym Laplacian."""
    operator.facts.require_real_spectrum()
    return operator.variant(operator.facts.twin) if operator.facts.twin else operator


def require_hermitian(operator: Operator, purpose: str) -> None:
    if hermitian_twin(operator) is not operator:
        raise ValueError(
            f'{purpose} needs a Hermitian operator; use laplacian("sym") and not rw, '
            "or K without its mass"
        )


def proven_bounds(operator: Operator) -> Interval:
    """Return the `bounds` of an operator with a real spectrum, unless they are beyond float64."""
    hermitian_twin(operator)
    low, high = operator.facts.bounds
    if not (low == high == 0 or _LEAST_SIZE <= max(-low, high) <= _MOST_SIZE):
        raise ValueError(
            f"the spectrum may reach {max(-low, high):.3g}, too near the limits of float64; "
            "rescale the weights"
        )
    return low, high


def holds_spectrum(operator: Operator, interval: Interval) -> bool:
    """Whether `interval` is proven to hold the spectrum, but for the rounding of the proof."""
    low, high = operator.facts.bounds
    slack = _ZERO * (interval[1] - interval[0])
    return interval[0] - slack <= low and high <= interval[1] + slack


def extreme_eigenvalue(operator: Operator, query: Query) -> float:
    """Return one end of the spectrum, erring outwards. The operator remembers it."""
    twin = hermitian_twin(operator)
    if query not in twin.facts.ends:
        # With a mass, the discs of the operator itself can end at 0 where its twin's do not.
        lows, highs = zip(proven_bounds(twin), operator.facts.bounds, strict=True)
        bounds = max(lows), max(*lows, min(highs))
        twin.facts.ends[query] = twin.backend.lanczos(bounds, query) + 0.0  # not -0
    return twin.facts.ends[query]


def _end_beyond(
    operator: Operator, limit: float, precision: float, *, smallest: bool
) -> float | None:
    """Return an end of the spectrum if it lies beyond `limit`, asking Lanczos only if need be."""
    side, found = -1 if smallest else 1, hermitian_twin(operator).facts.ends.copy()
    ends = [end for query, end in found.items() if query.smallest == smallest]
    if any(side * end <= side * limit for end in (operator.facts.bounds[not smallest], *ends)):
        return None
    end = extreme_eigenvalue(operator, Query(absolute=precision, smallest=smallest))
    return end if side * end > side * limit else None


def refuse_negative(operator: Operator, slack: float) -> None:
    """Raise if an eigenvalue lies below ``-slack``."""
    if (lowest := _end_beyond(operator, -slack, slack / 4, smallest=True)) is not None:
        rounding = -_CLEARLY_NEGATIVE * lowest
        if _end_beyond(operator, rounding, rounding / 4, smallest=False) is None:
            raise ValueError(
                f"the matrix has the negative eigenvalue {lowest:.6g} and no positive one; if it "
                "is a Laplacian of the opposite sign, pass -L"
            )
        raise ValueError(
            f"the matrix has the negative eigenvalue {lowest:.6g}, so it is no Laplacian; if it "
            "is an adjacency, pass Graph(A), or use Filter or polynomial_filter"
        )


def spectral_interval(operator: Operator) -> Interval:
    """Return a close estimate of the spectrum's ends, erring outwards. A Laplacian's starts at 0.

    Lanczos proves nothing, so a result that rests on this must be checked for growth.
    """
    if operator.facts.is_normalized:
        return operator.facts.bounds
    if operator.facts.is_semidefinite:
        return 0.0, extreme_eigenvalue(operator, Query(relative=_LAPLACIAN_SLACK))
    low, high = proven_bounds(operator)
    width = inf
    while high - low < width / 2:  # Once the ends have moved far, they were found too loosely.
        width = high - low
        low = extreme_eigenvalue(operator, Query(absolute=_SLACK * width, smallest=True))
        high = extreme_eigenvalue(operator, Query(absolute=_SLACK * width))
    if -_SLACK * width < low < -_ZERO * width:
        low = extreme_eigenvalue(operator, Query(absolute=_ZERO * width, smallest=True))
    return 0.0 if abs(low) <= _ZERO * width else low, max(low, high)


def harmless_margin(degree: int) -> float:
    """Return the share m of its interval by which T_degree can be overshot: T(1 + 2 m) = 2."""
    return sinh(acosh(2) / (2 * max(degree, 1))) ** 2


def chebyshev_interval(operator: Operator, degree: int, given: object) -> Interval:
    """Return ``(0, lambda_max)``, having made sure that T_degree stays within 2 on the spectrum."""
    if given is None:
        if operator.facts.is_normalized:
            return 0.0, 2.0
        hermitian_twin(operator)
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
    margin = harmless_margin(degree)
    refuse_negative(operator, high * min(margin, _CLEARLY_NEGATIVE))
    slack = high * margin
    if (largest := _end_beyond(operator, high + slack, slack / 64, smallest=False)) is not None:
        raise ValueError(
            f"lambda_max is {high}, but the spectrum reaches {largest:.6g}, where a polynomial of "
            f"degree {degree} would blow up; pass lambda_max=sg.lambda_max(L)"
        )
    return 0.0, high
