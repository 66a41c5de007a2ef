"""Graph.from_edges: labels, repeats, weights and what is refused."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from samples import K2, P3, dense

import specgcn as sg

from_edges = sg.Graph.from_edges
BIG = 2**62


@pytest.mark.parametrize(
    "container",
    [list, tuple, iter, pd.Series, pd.Index, lambda items: np.fromiter(items, object)],
    ids=["list", "tuple", "iterator", "series", "index", "objects"],
)
@pytest.mark.parametrize(
    "labels",
    [
        [0, 1, 2],
        [-7, 3, 10**12],
        [BIG, BIG + 1, 2**70],
        [0.25, 0.5, 4.0],
        ["10", "9", "a"],
        [1, "0", "a"],
        [2, 2.5, "1"],
        ["007", "7", "7.0"],
        [(0, 1), (0, 2), (1, 0)],
        ["z", (1, 2), (1, "a")],
        [datetime.date(2020, month, 1) for month in (2, 9, 10)],
    ],
    ids=str,
)
def test_labels_are_kept_and_sorted(labels, container):
    a, b, c = labels
    G = from_edges(container([c, a]), container([b, b]), [5, 2])
    assert list(G.nodes) == labels
    assert_array_equal(dense(G), [[0, 2, 0], [2, 0, 5], [0, 5, 0]])


@pytest.mark.parametrize(
    ("sources", "targets", "labels"),
    [
        (np.int8([-128, 127]), np.int8([0, 0]), [-128, 0, 127]),
        (np.uint8([0, 255]), np.int32([7, 7]), [0, 7, 255]),
        (np.int64([BIG, BIG + 2]), np.uint64([BIG + 1] * 2), [BIG, BIG + 1, BIG + 2]),
        (np.int64([-1, 0]), np.uint64([0, 2**64 - 1]), [-1, 0, 2**64 - 1]),
        (np.uint64([2**64 - 3, 2**64 - 1]), np.uint64([2**64 - 2] * 2), range(2**64 - 3, 2**64)),
        (np.int64([BIG - 1, BIG + 1]), np.float64([BIG, BIG]), [BIG - 1, BIG, BIG + 1]),
        (np.int64([0, 1]), np.float32([1, 2.5]), [0, 1, 2.5]),
        (np.array([4, 8], dtype=">i8"), np.array([5, 5], dtype=">u4"), [4, 5, 8]),
        (np.array(["a", "ccc"]), ["bb", "bb"], ["a", "bb", "ccc"]),
        (np.array(["a", "c"], dtype="T"), np.array(["b", "b"]), ["a", "b", "c"]),
        (pd.Series(["a", "c"], dtype="string"), pd.Categorical(["b", "b"]), ["a", "b", "c"]),
        (pd.Series(pd.Categorical(["a", "c"], list("zcba"))), ["b", "b"], ["a", "b", "c"]),
        (pd.Series([1, 3], dtype="Int64"), pd.Series([2, 2], index=[9, 4]), [1, 2, 3]),
        (range(2), range(1, 3), [0, 1, 2]),
    ],
)
def test_columns_of_different_types_are_matched_exactly(sources, targets, labels):
    G = from_edges(sources, targets)
    assert np.asarray(G.nodes).tolist() == list(labels)
    assert_array_equal(dense(G), P3)


@pytest.mark.parametrize(
    ("sources", "targets", "nodes", "labels", "degrees"),
    [
        ([3], [1], 5, [0, 1, 2, 3, 4], [0, 1, 0, 1, 0]),
        ([2.0], [0.0], np.uint8(3), [0, 1, 2], [1, 0, 1]),
        (["a"], ["c"], ["c", "lone", "a"], ["c", "lone", "a"], [1, 0, 1]),
        ([1], ["1"], ["1", 1, (1,)], ["1", 1, (1,)], [1, 1, 0]),
        ([30], [10], np.array([30, 20, 10]), [30, 20, 10], [1, 0, 1]),
        ([], [], 2, [0, 1], [0, 0]),
        ([], [], ["a"], ["a"], [0]),
        ([], [], None, [], []),
    ],
)
def test_nodes_sets_the_rows(sources, targets, nodes, labels, degrees):
    G = from_edges(sources, targets, nodes=nodes)
    assert list(G.nodes) == labels
    assert_array_equal(G.degrees, degrees)


@pytest.mark.parametrize(
    ("edges", "options", "expected"),
    [
        (([0], [1]), {}, K2),
        (([0, 1], [1, 0]), {}, K2),
        (([0, 0, 1], [1, 1, 0]), {}, K2),
        (([0, 0], [1, 1]), {"duplicates": "max"}, K2),
        (([0, 0, 1], [1, 1, 0]), {"duplicates": "sum"}, 3 * K2),
        (([0, 0], [1, 1]), {"directed": True}, [[0, 1], [0, 0]]),
        (([0, 0, 0], [0, 0, 1]), {}, [[1, 1], [1, 0]]),
        (([1], [0], [2]), {}, 2 * K2),
        (([0, 1], [1, 0], [2, 2]), {}, 2 * K2),
        (([0, 1], [1, 0], [0.1 + 0.2, 0.3]), {}, (0.1 + 0.2) * K2),
        (([0, 0], [0, 1], [3, 1]), {}, [[3, 1], [1, 0]]),
        (([0, 0, 1], [1, 1, 0], [1, 2, 4]), {"duplicates": "sum"}, 7 * K2),
        (([0, 0, 1], [1, 1, 0], [1, 4, 2]), {"duplicates": "max"}, 4 * K2),
        (([0, 0], [1, 1], np.int8([100, 100])), {"duplicates": "sum"}, 200 * K2),
        (([0, 0], [0, 0], [1, 2]), {"duplicates": "sum"}, [[3]]),
        (([0, 1], [1, 0], [2, 3]), {"directed": True}, [[0, 2], [3, 0]]),
        (([0], [1], [0]), {}, 0 * K2),
        (([0], [1], [Decimal("1.5")]), {}, 1.5 * K2),
        (([], [], []), {"nodes": 2}, 0 * K2),
    ],
)
def test_repeats_loops_and_directions(edges, options, expected):
    G = from_edges(*edges, **options)
    assert_array_equal(dense(G), expected)
    assert G.directed == options.get("directed", False)
    assert G.n_edges == np.count_nonzero(expected if G.directed else np.triu(expected))


def test_repeats_are_found_among_many_nodes_and_edges():
    """Enough of both that the sort needs a second pass."""
    n = 5_000_000
    sources, targets = np.random.default_rng(0).integers(n - 700, n, (2, 300_000))
    G = from_edges(sources, targets, np.ones(300_000), nodes=n, directed=True, duplicates="sum")
    expected = np.zeros((700, 700))
    np.add.at(expected, (sources - (n - 700), targets - (n - 700)), 1)
    assert_array_equal(G.adjacency().tocsr()[-700:, -700:].toarray(), expected)


A, B = ["a", "b"], ["b", "c"]
SECOND = r"edge \('b', 'c'\) at position 1"


@pytest.mark.parametrize(
    ("edges", "options", "error", "message"),
    [
        ((A, B, [1, -2]), {}, ValueError, SECOND + ".*negative"),
        ((A, B, [1, np.nan]), {}, ValueError, SECOND + ".*NaN"),
        ((A, B, [1, np.inf]), {}, ValueError, SECOND + ".*infinite"),
        ((A, B, [1, None]), {}, ValueError, SECOND),
        ((A, B, [1, 10**400]), {}, ValueError, SECOND + ".*infinite"),
        ((A, B, pd.array([1, None], dtype="Int64")), {}, ValueError, SECOND),
        ((A, B, np.ma.array([1, 2], mask=[0, 1])), {}, ValueError, SECOND),
        ((A, B, [1, "2"]), {}, TypeError, SECOND),
        ((A, B, [1, 2j]), {}, TypeError, SECOND),
        ((A, B, [1]), {}, ValueError, "weights.*length 2"),
        ((A, B, 1.0), {}, TypeError, "weights"),
        (([0, 0], [1, 1], [5, -2]), {"duplicates": "sum"}, ValueError, "position 1.*negative"),
        (([0, 0], [1, 1], [1e308] * 2), {"duplicates": "sum"}, ValueError, r"\(0, 1\).*infinite"),
        (([0, 0], [1, 1], [2, 2]), {}, ValueError, 'position 1.*repeats.*position 0.*"sum"'),
        (([0, 0], [0, 0], [2, 2]), {}, ValueError, "repeats"),
        (([0, 1, 0], [1, 0, 1], [2, 2, 2]), {}, ValueError, "position 2.*repeats"),
        (([0, 0], [1, 1], [2, 2]), {"directed": True}, ValueError, "repeats"),
        (([0, 1], [1, 0], [2, 3]), {}, ValueError, r'\(1, 0\).*disagrees.*"max".*directed=True'),
        (([0, 1], [1, 0], [1e-12, 2e-12]), {}, ValueError, "disagrees"),
        (([0, 1], [1, 0], [0, 1]), {}, ValueError, "disagrees"),
        ((A, B), {"duplicates": "mean"}, ValueError, "duplicates.*'sum'"),
        ((A, ["b", None]), {}, ValueError, r"\('b', None\) at position 1.*missing"),
        (([0, 1], [1.0, np.nan]), {}, ValueError, "position 1.*missing"),
        ((A, pd.Series(["b", None], dtype="string")), {}, ValueError, "position 1.*missing"),
        ((A, pd.Categorical(["b", None])), {}, ValueError, "position 1.*missing"),
        ((A, pd.Series(["b", None])), {}, ValueError, "position 1.*missing"),
        ((A, B), {"nodes": ["b", "a"]}, ValueError, SECOND + ".*'c'.*not in nodes"),
        (([0, 1], [1, 2]), {"nodes": 2}, ValueError, r"\(1, 2\) at position 1.*range\(2\)"),
        (([-1], [0]), {"nodes": 2}, ValueError, "label -1"),
        (([0.5], [0]), {"nodes": 2}, ValueError, "label 0.5"),
        ((["0"], ["1"]), {"nodes": 2}, ValueError, "label '0'"),
        ((A, B), {"nodes": list("abca")}, ValueError, "'a', at positions 0 and 3"),
        ((A, B), {"nodes": [*"abc", None]}, ValueError, r"nodes\[3\].*missing"),
        ((A, B), {"nodes": set("abc")}, TypeError, "nodes.*sequence"),
        ((A, B), {"nodes": -1}, ValueError, "nodes"),
        ((A, B), {"nodes": 3.0}, TypeError, "nodes"),
        (([0], [1]), {"nodes": 2**31}, ValueError, "2147483647"),
        (([0], [1]), {"nodes": range(10**12)}, ValueError, "2147483647"),
        ((A, ["b"]), {}, ValueError, "same length.*2 and 1"),
        (("ab", "bc"), {}, TypeError, "sources"),
        ((np.zeros((2, 2)), [0, 1]), {}, ValueError, r"sources.*\(2, 2\)"),
        ((A, ["b", ["c"]]), {}, TypeError, r"targets\[1\]"),
    ],
)
def test_refused(edges, options, error, message):
    with pytest.raises(error, match=message):
        from_edges(*edges, **options)


def test_the_callers_arrays_are_neither_edited_nor_kept():
    arrays = [np.array([2, 0]), np.array([1, 1]), np.array([5.0, 2.0]), np.array([0, 1, 2])]
    copies = [array.copy() for array in arrays]
    G = from_edges(*arrays[:3], nodes=arrays[3])
    for array, copy in zip(arrays, copies, strict=True):
        assert_array_equal(array, copy)
        array[:] = 9
    assert list(G.nodes) == [0, 1, 2]
    assert_array_equal(G.degrees, [2, 7, 5])


def test_a_subclass_is_built_by_its_own_constructor():
    class Doubled(sg.Graph):
        def __init__(self, adjacency, **options):
            super().__init__(2 * adjacency, **options)

    G = Doubled.from_edges(["a"], ["b"])
    assert (type(G), G.nodes.tolist(), G.degrees.tolist()) == (Doubled, ["a", "b"], [2, 2])
