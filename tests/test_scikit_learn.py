"""scikit-learn's tools on our estimators, and its own checks of them."""

import pickle
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn
from learners import communities, molecules
from numpy.testing import assert_allclose, assert_array_equal
from samples import assert_same_bits
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import specgcn as sg
from specgcn import nn

G, X, LABELS = communities()
NODES, NAMES = np.arange(240), np.array([f"n{i:03}" for i in range(240)])
KINDS = [getattr(nn, name) for name in nn.__all__ if name.endswith(("Classifier", "Regressor"))]

pytestmark = pytest.mark.filterwarnings("ignore:.*constant:UserWarning")


def classifier(**options):
    return nn.NodeClassifier(nn.GCN(), **{"max_epochs": 40} | options)


@pytest.mark.parametrize("kind", KINDS)
def test_the_checks_that_need_no_data(kind):
    for check in (
        estimator_checks.check_do_not_raise_errors_in_init_or_set_params,
        estimator_checks.check_estimator_cloneable,
        estimator_checks.check_estimator_repr,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_set_params,
        estimator_checks.check_valid_tag_types,
    ):
        check(kind.__name__, kind())
    assert (is_classifier(kind()), is_regressor(kind())) == (
        "Class" in kind.__name__,
        "Regr" in kind.__name__,
    )


def _edgeless(X):
    count = X.shape[0] if hasattr(X, "shape") else len(np.asarray(X))
    return sg.Graph(sp.csr_array((count, count)))


class WithoutEdges:
    """The checks pass no graph."""

    def fit(self, X, y, sample_weight=None):
        return super().fit(X, y, _edgeless(X), sample_weight=sample_weight)

    def partial_fit(self, X, y, classes=None):
        return super().partial_fit(X, y, _edgeless(X), epochs=1)

    def predict(self, X):
        return super().predict(X, _edgeless(X))

    def transform(self, X):
        return super().transform(X, _edgeless(X))

    def fit_transform(self, X, y):
        return self.fit(X, y).transform(X)

    def score(self, X, y):
        return super().score(X, y, _edgeless(X))


class PlainClassifier(WithoutEdges, nn.NodeClassifier):
    def predict_proba(self, X):
        return super().predict_proba(X, _edgeless(X))


class PlainRegressor(WithoutEdges, nn.NodeRegressor):
    pass


DOES_NOT_APPLY = {
    "check_array_api_input": "only NumPy arrays are taken",
    "check_classifiers_multilabel_output_format_decision_function": "there is none",
    "check_complex_data": "refused, as a TypeError",
    "check_dtype_object": "arrays of objects are refused, as in the whole package",
    "check_estimators_empty_data_messages": "refused, in other words",
    "check_fit2d_1sample": "refused, in other words",
    "check_fit2d_predict1d": "refused, in other words",
    "check_supervised_y_2d": "a column of zeros and ones is a multi-label y",
}


def _checks():
    model, options = nn.GCN(dropout=0), {"max_epochs": 40, "learning_rate": 0.05}
    for plain in (
        PlainClassifier(model, unlabelled=None, **options),
        PlainRegressor(model, **options),
    ):
        with warnings.catch_warnings(action="ignore"):  # that it is no BaseEstimator
            checks = list(estimator_checks.estimator_checks_generator(plain))
        for estimator, check in checks:
            if (name := getattr(check, "func", check).__name__) not in DOES_NOT_APPLY:
                yield pytest.param(estimator, check, id=f"{type(plain).__name__}-{name}")


@pytest.mark.parametrize(("estimator", "check"), list(_checks()))
def test_the_checks_on_data(estimator, check):
    check(estimator)


def test_a_models_fields_are_parameters():
    clf = classifier().fit(X, LABELS, G)
    before, copy = clf.predict_proba(X, G), clone(clf)
    assert clf.get_params()["model__hidden"] == 16
    assert clf.set_params(model__hidden=5, model=nn.APPNP(), patience=3).model == nn.APPNP(5)
    assert_same_bits(clf.predict_proba(X, G), before)
    assert (clf.model_, repr(copy)) == (nn.GCN(), f"NodeClassifier({nn.GCN()}, max_epochs=40)")
    with pytest.raises(NotFittedError):
        copy.predict(X, G)
    for wrong in ("hidden", "model__width", "patience__x"):
        with pytest.raises(ValueError, match="has no parameter"):
            clf.set_params(**{wrong: 1})
    with pytest.raises(ValueError, match="dropout must be below 1"):
        clf.set_params(model__dropout=2)


def test_a_subclass_adds_parameters():
    class Preset(nn.NodeClassifier):
        def __init__(self, hops=2):
            super().__init__(nn.SGC(hops))

    assert repr(Preset()) == "Preset(SGC(hops=2))"

    @dataclass(eq=False, repr=False)
    class Mine(nn.NodeClassifier):
        note: str = ""

    assert clone(Mine(nn.SGC(), note="a", patience=4)).get_params()["note"] == "a"


def test_nothing_needs_scikit_learn(run_python):
    run_python("""
        import sys
        sys.modules["sklearn"] = None
        import numpy as np, pytest, specgcn as sg
        clf, G = sg.nn.NodeClassifier(sg.nn.GCN()).set_params(model__hidden=3), sg.graphs.path(4)
        with pytest.raises(ValueError, match="call fit"):
            clf.predict(np.eye(4), G)
        assert sg.nn.Transductive(clf, np.eye(4), G).fit([0, 3], [0, 1]).score([0, 3], [0, 1]) == 1
    """)


def test_a_pipeline_passes_the_graph_on():
    scaled = StandardScaler().fit_transform(X)
    expected = classifier().fit(scaled, LABELS, G)
    pipeline = make_pipeline(StandardScaler(), classifier()).fit(X, LABELS, nodeclassifier__graph=G)
    assert_array_equal(pipeline.predict(X, graph=G), expected.predict(scaled, G))
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = clone(pipeline).fit(X, LABELS, graph=G)
        assert pipeline.score(X, LABELS, graph=G) == expected.score(scaled, LABELS, G)


def test_a_pipeline_of_frames_keeps_the_labels():
    labelled = sg.Graph(pd.DataFrame(G.adjacency().tocsr().toarray(), NAMES, NAMES))
    frame, y = pd.DataFrame(X, NAMES)[::-1], pd.Series(LABELS, NAMES)
    pipeline = clone(make_pipeline(StandardScaler(), classifier()).set_output(transform="pandas"))
    pipeline.fit(frame, y, nodeclassifier__graph=labelled)
    assert np.mean(pipeline.predict(frame, graph=labelled) == y[::-1]) > 0.9
    assert pipeline[-1].transform(pipeline[0].transform(frame), labelled).index.equals(frame.index)
    assert (
        pipeline[-1].set_output(transform="polars").transform(X, G).columns[1] == "nodeclassifier1"
    )
    with pytest.raises(ValueError, match="Transductive"):
        cross_val_score(classifier(), X, LABELS, params={"graph": G}, error_score="raise")


def test_a_column_of_integer_ids_must_say_what_it_is():
    ids = pd.Index(NODES[::-1], name="id")
    graph = sg.Graph(pd.DataFrame(G.adjacency().tocsr().toarray(), ids, ids))
    on_nodes = nn.Transductive(classifier(), pd.DataFrame(X, ids), graph)
    assert cross_val_score(on_nodes, ids, LABELS, cv=2).min() > 0.9
    for column in (ids.to_frame(), ids.to_series()):
        with pytest.raises(ValueError, match="rows of X or the graph's labels"):
            on_nodes.fit(column, LABELS)


def test_listed_nodes_may_lack_a_label_and_validate():
    on_nodes, nodes = nn.Transductive(classifier(), X, G), NODES[100:]
    y = np.eye(3)[LABELS[nodes]] * (nodes < 200)[:, None]
    expected = classifier().fit(X, LABELS, G, train=range(130, 200), validation=range(100, 130))
    for validation in (nodes < 130, range(100, 130)):
        assert (
            on_nodes.fit(nodes, y, validation=validation).estimator_.history_ == expected.history_
        )
    with pytest.raises(ValueError, match="among nodes"):
        on_nodes.fit(nodes, y, validation=[0])


def test_cross_validation_is_a_fit_on_each_folds_labels_alone():
    folds = list(KFold(3, shuffle=True, random_state=0).split(NODES))
    expected = [
        accuracy_score(
            LABELS[test], classifier().fit(X, LABELS, G, train=train).predict(X, G)[test]
        )
        for train, test in folds
    ]
    labelled = sg.Graph(pd.DataFrame(G.adjacency().tocsr().toarray(), NAMES, NAMES))
    frame = pd.DataFrame(X, NAMES)[::-1]
    for features, graph, nodes in (
        (X, G, NODES),
        (X, G, NODES[:, None]),
        (X, G, NODES.tolist()),
        (frame, labelled, NAMES),
        (frame, labelled, pd.DataFrame({"id": NAMES})),
        (frame, labelled, NODES[::-1]),
    ):
        on_nodes = nn.Transductive(classifier(), features, graph)
        assert_allclose(cross_val_score(on_nodes, nodes, LABELS, cv=folds), expected)
    assert clone(on_nodes).X is frame


def test_grid_search_and_calibration():
    y, on_nodes = np.array(["a", "b", "c"])[LABELS], nn.Transductive(classifier(), X, G)
    grid = {"estimator__learning_rate": [0, 0.03], "estimator__model__hidden": [8]}
    search = GridSearchCV(on_nodes, grid, scoring="roc_auc_ovr", cv=2).fit(NODES[:150], y[:150])
    assert search.best_params_["estimator__learning_rate"] == 0.03
    assert search.best_estimator_.estimator_.model_.hidden == 8
    assert np.mean(pickle.loads(pickle.dumps(search)).predict(NODES[150:]) == y[150:]) > 0.9
    calibrated = CalibratedClassifierCV(on_nodes, cv=2).fit(NODES[:150], y[:150])
    assert np.mean(calibrated.predict(NODES[150:]) == y[150:]) > 0.9
    assert not hasattr(on_nodes.estimator, "classes_")


def test_regression_and_whole_graphs_can_be_cross_validated():
    on_nodes = nn.Transductive(nn.NodeRegressor(nn.GCN(), max_epochs=40), X, G)
    assert not hasattr(on_nodes, "predict_proba")
    found = on_nodes.fit(NODES[:99], LABELS[:99], validation=range(30)).predict([200, 100, 200])
    assert on_nodes.score([200, 100, 200], [2, 1, 2]) == pytest.approx(
        r2_score([2, 1, 2], found), 1e-4
    )
    features, y, graphs = molecules()
    on_graphs = nn.Transductive(
        nn.GraphClassifier(nn.GCN(dropout=0), max_epochs=60), features, graphs
    )
    assert np.mean(cross_val_predict(on_graphs, np.arange(len(y)), y, cv=2) == y) > 0.9


def test_a_repeated_node_weighs_more():
    on_nodes = nn.Transductive(classifier(), X, G)
    twice = on_nodes.fit([0, 1, 2, 1], [0, 1, 2, 1]).transform([5, 4])
    assert_same_bits(on_nodes.fit([0, 1, 2], [0, 1, 2], [1, 2, 1]).transform([4, 5])[::-1], twice)
    with pytest.raises(ValueError, match="twice, with different labels"):
        on_nodes.fit([0, 1, 1], [0, 1, 2])
    with pytest.raises(ValueError, match="holds the features itself"):
        on_nodes.fit(X, LABELS)
