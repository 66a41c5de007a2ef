"""What the fuzz tests share: the loop over seeds, what counts as a refusal, and random graphs.

SPECGCN_FUZZ scales the number of cases. A case depends only on its seed, which a failure names.
"""

import os
import re
import traceback
from pathlib import Path

import numpy as np
import pytest

import specgcn as sg
from specgcn import reference

SCALE = int(os.environ.get("SPECGCN_FUZZ", 3000))
_PACKAGE = Path(sg.__file__).parent
# NumPy's and Python's own words, which name no argument of the call.
_UNCLEAR = re.compile(
    "could not be broadcast|zero-size array|cannot reshape|ufunc|truth value|out of bounds for|"
    "too many indices|unsupported operand|not supported between|values to unpack|empty sequence|"
    "incompatible function arguments|^$"
)


class Refused(Exception):
    """A call gave a clear error, which ends its case."""


def attempt(call, *arguments, **options):
    """Return the call's result. An error that the package itself has worded becomes `Refused`."""
    try:
        return call(*arguments, **options)
    except (ValueError, TypeError, IndexError) as error:
        place = Path(traceback.extract_tb(error.__traceback__)[-1].filename)
        if not place.is_relative_to(_PACKAGE) or _UNCLEAR.search(str(error)):
            raise
        raise Refused(str(error)) from error


def fuzz(case, share, *, answered=0.5):
    """Run `case` on ``share * SCALE`` seeds, of which the share `answered` must not be refused."""
    count, refused, failures = max(round(share * SCALE), 3), 0, {}
    for seed in range(count):
        try:
            case(np.random.default_rng(seed))
        except Refused:
            refused += 1
        except (Exception, pytest.fail.Exception) as error:
            places = tuple(frame.lineno for frame in traceback.extract_tb(error.__traceback__))
            failures.setdefault(places, (error, []))[1].append(seed)
    if failures:
        reports = [
            f"seeds {seeds[:5]} ({len(seeds)} of {count}):\n"
            + "".join(traceback.format_exception(error))
            for error, seeds in failures.values()
        ]
        pytest.fail("\n".join(reports), pytrace=False)
    assert count - refused >= int(answered * count)


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def flag(rng, chance=0.5):
    return bool(rng.random() < chance)


def unit(rng):
    """Mostly 1, or else a power of two, so that scaling by it rounds nothing."""
    return 2.0 ** pick(rng, 0, 0, 0, 0, 40, -40, 300, -300, 900, -900)


def adjacency(rng, n, *, directed=False, signed=False, decades=1):
    """A dense array: a path, star, forest or random graph, which may have loops and lone nodes."""
    links, later = np.zeros((n, n), bool), np.arange(1, n)
    match pick(rng, "path", "star", "forest", "random", "random"):
        case "path":
            links[later - 1, later] = True
        case "star":
            links[:1, 1:] = True
        case "forest":
            links[rng.integers(later), later] = rng.random(len(later)) < 0.9
        case "random":
            links = rng.random((n, n)) * n < pick(rng, 0, 1, 3, 8, n)
    if flag(rng, 0.3):
        np.fill_diagonal(links, rng.random(n) < 0.3)
    A = links * 10 ** (pick(rng, 0, decades, decades) * rng.uniform(-0.5, 0.5, (n, n)))
    if signed:
        A = np.where(rng.random((n, n)) < pick(rng, 0.1, 0.5, 1), -A, A)
    order = rng.permutation(n)
    return (A if directed else np.triu(A) + np.triu(A, 1).T)[order][:, order]


def laplacian(rng, n, scale=1.0):
    """Something that stands for `scale` times ``diag(mass)^-1 K``, and that K and mass."""
    signed, mass = flag(rng, 0.3), np.ones(n)
    A = adjacency(rng, n, signed=signed)
    G, K = sg.Graph(A, signed=signed), reference.laplacian(A, "combinatorial")
    match pick(rng, "graph", "sym", "rw", "mass", "sum", "magnetic"):
        case "graph":
            return sg.Graph(scale * A, signed=signed), K, mass
        case "sym":
            return scale * G.laplacian(), reference.laplacian(A), mass
        case "rw":
            return scale * G.laplacian("rw"), K, G.degrees + (G.degrees == 0)
        case "mass":
            mass = 10 ** rng.uniform(-1, 1, n)
            return sg.Operator(scale * K, mass=mass), K, mass
        case "sum":
            B = adjacency(rng, n)
            L = 2 * G.laplacian("combinatorial") + sg.Graph(B).laplacian("combinatorial")
            return scale * L, 2 * K + reference.laplacian(B, "combinatorial"), mass
    A = adjacency(rng, n, directed=True)
    L = sg.Graph(scale * A, directed=True).magnetic_laplacian(0.2, "combinatorial")
    return L, reference.magnetic_laplacian(A, 0.2, "combinatorial"), mass


def assert_within(actual, expected, allowed):
    """Equal shapes, and no error above `allowed`. NaN is such an error."""
    assert np.shape(actual) == np.shape(expected)
    errors = np.abs(actual - expected)
    assert np.all(errors <= allowed), f"an error of {errors.max():.3g}, with {np.max(allowed):.3g}"
