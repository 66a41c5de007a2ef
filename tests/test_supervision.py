"""How a fit reads y and its tables: indexes, one-hot rows, and -1."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from learners import communities, waves
from numpy.testing import assert_array_equal
from samples import assert_same_bits

import specgcn as sg
from specgcn import nn

PLAIN, X, LABELS = communities()
IDS = np.array([f"p{i}" for i in range(240)], object)
EDGES = PLAIN.adjacency().tocsr().tocoo()
G = sg.Graph.from_edges(IDS[EDGES.row], IDS[EDGES.col], EDGES.data, nodes=IDS)
TRAIN, VALIDATION = np.arange(90), np.arange(90, 150)
PARTIAL = np.where(np.arange(240) < 90, LABELS, -1)
SHUFFLE = np.random.default_rng(0).permutation(240)
FRAME, SERIES = pd.DataFrame(X, IDS).iloc[SHUFFLE], pd.Series(LABELS, IDS)

pytestmark = pytest.mark.filterwarnings("ignore:.*constant:UserWarning")


def classifier(**options):
    return nn.NodeClassifier(nn.GCN(), **{"max_epochs": 10} | options)


def by_hand(**split):
    return classifier().fit(X, LABELS, PLAIN, **split).predict_proba(X, PLAIN)


@pytest.mark.parametrize(
    "y", [SERIES, SERIES.iloc[::-1], LABELS[SHUFFLE], pl.Series(LABELS[SHUFFLE])], ids=type
)
@pytest.mark.parametrize(
    "select",
    [
        lambda nodes: IDS[nodes],
        lambda nodes: SERIES.index[nodes],
        lambda nodes: pd.Series(np.isin(range(240), nodes), IDS),
        lambda nodes: np.isin(SHUFFLE, nodes),
        lambda nodes: np.argsort(SHUFFLE)[nodes],
    ],
    ids=["text", "index", "series", "mask", "rows"],
)
def test_tables_in_any_order_give_the_model_of_aligned_arrays(y, select):
    clf = classifier().fit(FRAME, y, G, train=select(TRAIN), validation=select(VALIDATION))
    expected = by_hand(train=TRAIN, validation=VALIDATION)
    assert_same_bits(clf.predict_proba(FRAME, G), expected[SHUFFLE])
    assert_same_bits(clf.predict_proba(X, G), expected)
    assert_array_equal(clf.predict(FRAME.iloc[::-1], G), expected.argmax(axis=1)[SHUFFLE[::-1]])


def test_only_y_is_shuffled():
    clf = classifier().fit(X, SERIES.iloc[SHUFFLE], G, train=TRAIN)
    assert_same_bits(clf.predict_proba(X, G), by_hand(train=TRAIN))


def test_cora_by_its_ids(data):
    d = sg.datasets.planetoid("cora", data / "planetoid", normalize=True)
    ids, edges = np.array([f"p{i}" for i in range(2708)]), d.graph.adjacency().tocsr().tocoo()
    graph = sg.Graph.from_edges(ids[edges.row], ids[edges.col])
    features, y = pd.DataFrame(d.features.toarray(), ids), pd.Series(d.labels, ids)
    clf = nn.NodeClassifier(nn.GCN()).fit(features, y, graph, train=d.train)
    assert np.mean((clf.predict(features, graph) == y).iloc[d.test]) > 0.79


def test_tables_that_do_not_match():
    with pytest.raises(ValueError, match="X has the label 'xp"):
        classifier().fit(FRAME.rename("x{}".format), SERIES, G)
    with pytest.raises(ValueError, match="y is missing the label 'p239'"):
        classifier().fit(FRAME, SERIES.iloc[:-1], G)
    with pytest.raises(ValueError, match="another order"):
        classifier().fit(FRAME, SERIES, PLAIN)
    with pytest.raises(ValueError, match="another order"):
        classifier().fit(pd.DataFrame(X).iloc[SHUFFLE], pd.Series(LABELS), PLAIN)
    numbered = sg.Graph.from_edges(EDGES.row, EDGES.col)
    with pytest.raises(ValueError, match="rows or labels"):
        classifier().fit(pd.DataFrame(X).iloc[SHUFFLE], pd.Series(LABELS), numbered)


def test_on_a_graph_without_labels_train_may_name_the_tables_rows():
    clf = classifier().fit(pd.DataFrame(X, IDS), SERIES, PLAIN, train=SERIES.index[:90])
    assert_same_bits(clf.predict_proba(X, PLAIN), by_hand(train=TRAIN))


def test_the_columns_of_a_table_of_signals_are_matched_to_the_nodes():
    _, signals, labels = waves()
    table = pd.DataFrame(signals[:, :, 0], columns=IDS[:16])
    graph, shuffled = sg.graphs.correlation(table, 2), table.iloc[:, ::-1]
    one, other = (
        nn.SignalClassifier(nn.RandomWalkCNN(filters=3), max_epochs=2).fit(each, labels, graph)
        for each in (table, shuffled)
    )
    assert_same_bits(other.predict_proba(table, graph), one.predict_proba(shuffled, graph))
    with pytest.raises(ValueError, match="another order"):
        one.fit(table, pd.Series(labels).iloc[::-1], graph)


@pytest.mark.parametrize(
    "y",
    [
        pl.Series(PARTIAL),
        pl.Series([label if label >= 0 else None for label in PARTIAL.tolist()]),
        pl.Series(["abc"[label] if label >= 0 else None for label in PARTIAL]),
        pl.Series(
            ["abc"[label] if label >= 0 else None for label in PARTIAL], dtype=pl.Categorical
        ),
    ],
    ids=lambda y: str(y.dtype),
)
def test_polars_works_as_rows(y):
    clf = classifier().fit(pl.DataFrame(X), y, G)
    assert_same_bits(clf.predict_proba(pl.DataFrame(X), G), by_hand(train=TRAIN))


def test_classes_that_a_reader_has_split_in_two():
    with pytest.raises(ValueError, match="differ only in type or surrounding space"):
        classifier().fit(X, np.array(["a", " a", "b"])[LABELS], G)


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, pl.DataFrame, lambda y: y > 0])
def test_one_hot_rows_are_classes_and_a_zero_row_is_unlabelled(form, tmp_path):
    y = form(np.eye(4)[[0, 1, 3]][LABELS] * (PARTIAL >= 0)[:, None])
    classifier().fit(X, y, G).save(tmp_path / "model")
    clf, expected = nn.load(tmp_path / "model"), by_hand(train=TRAIN)
    assert clf.classes_.tolist() == [0, 1, 2, 3]
    assert_array_equal(clf.predict_proba(X, G), np.insert(expected, 2, 0, axis=1))
    assert_array_equal(clf.predict(X, G), np.eye(4)[[0, 1, 3]][expected.argmax(axis=1)])
    assert len(clf.partial_fit(X, y, G, epochs=1).history_["loss"]) == 11


def test_multilabel_overrides_one_hot(tmp_path):
    y = np.eye(3)[LABELS][:, :2]
    classifier(multilabel=True).fit(X, y, G).save(tmp_path / "model")
    clf = nn.load(tmp_path / "model").fit(X, y, G, train=TRAIN)
    assert np.ptp(clf.predict_proba(X, G).sum(axis=1)) > 0.1
    with pytest.raises(ValueError, match="multilabel=True"):
        classifier().fit(X, y, G, train=TRAIN)
    with pytest.raises(ValueError, match="at most one 1"):
        classifier(multilabel=False).fit(X, 1 - np.eye(3)[LABELS], G)


def test_minus_one_in_train_needs_a_decision():
    with pytest.raises(ValueError, match=r"row 90 is in train.*unlabelled=-1.*unlabelled=None"):
        classifier().fit(X, PARTIAL, G, train=range(120))
    skipping = classifier(unlabelled=-1).fit(X, PARTIAL, G, train=range(120))
    assert_same_bits(skipping.predict_proba(X, G), by_hand(train=TRAIN))
    assert classifier(unlabelled=None).fit(X, PARTIAL, G).classes_.tolist() == [-1, 0, 1, 2]


@pytest.mark.parametrize("train", [None, TRAIN])
def test_minus_one_and_one_are_two_classes(train):
    clf = classifier().fit(X, np.where(LABELS == 0, 1, -1), G, train=train)
    assert clf.classes_.tolist() == [-1, 1]


def test_minus_one_is_a_class_of_signals():
    ring, signals, _ = waves()
    clf = nn.SignalClassifier(nn.RandomWalkCNN(filters=3), max_epochs=1)
    assert clf.fit(signals, np.arange(120) % 3 - 1, ring).classes_.tolist() == [-1, 0, 1]


def test_what_fit_decided_of_minus_one_holds_for_partial_fit():
    def goes_on(first, then, **split):
        clf = classifier().fit(X, first, G, train=TRAIN)
        return clf.partial_fit(X, then, G, **split).history_["loss"]

    signs = np.where(LABELS == 0, 1, -1)
    only_minus = np.where(signs < 0, -1, np.nan)
    assert goes_on(signs, only_minus) == goes_on(signs, signs, train=signs < 0)
    assert goes_on(PARTIAL, signs) == goes_on(PARTIAL, signs, train=signs > 0)


def test_patience_needs_validation():
    with pytest.raises(ValueError, match=r"patience=3.*validation"):
        classifier(patience=3).fit(X, PARTIAL, G)


def test_the_columns_of_y_keep_their_names_and_order(tmp_path):
    Y = pd.get_dummies(np.array(["a", "b", "c"])[LABELS])
    classifier().fit(X, Y, PLAIN).save(tmp_path / "model")
    clf = nn.load(tmp_path / "model").partial_fit(X, Y, PLAIN)
    with pytest.raises(ValueError, match="y has the column 'c' at place 0"):
        clf.partial_fit(X, Y[["c", "a", "b"]], PLAIN)


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("column", [["high"] * 240, np.full(240, "2020-01-01", "M8[D]")], ids=type)
def test_a_column_of_y_that_holds_no_numbers_is_named(library, column):
    y = library.DataFrame({"size": X[:, 0], "note": column})
    with pytest.raises(TypeError, match="column 'note' of y"):
        nn.NodeRegressor(nn.GCN()).fit(X, y, PLAIN)


def test_a_nullable_array_has_gaps():
    y = pd.array([None if label < 0 else label for label in PARTIAL], "Int64")
    assert_same_bits(classifier().fit(X, y, PLAIN).predict_proba(X, PLAIN), by_hand(train=TRAIN))


@pytest.mark.parametrize("validation", [[], np.zeros(240, bool), set()], ids=type)
def test_patience_needs_some_validation(validation):
    with pytest.raises(ValueError, match="patience=3"):
        classifier(patience=3).fit(X, LABELS, PLAIN, validation=validation)
