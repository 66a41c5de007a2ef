"""Each table yields (row, column, published accuracy or None, run), and run(seed, on) a score.

Models and settings are the papers'. The few that are ours were chosen with `--on validation`.
"""

import functools

import numpy as np
from scipy.stats import mannwhitneyu

from bench import fits
from bench.accuracy import data
from bench.accuracy.automatic import automatic
from bench.accuracy.baseline import logistic_regression
from specgcn import nn

PLANETOID = "citeseer", "cora", "pubmed"
KIPF = {
    ("chebyshev", 3): (69.8, 79.5, 74.4),
    ("chebyshev", 2): (69.6, 81.2, 73.8),
    ("first_order", None): (68.3, 80.0, 77.5),
    ("single_parameter", None): (69.3, 79.2, 77.4),
    ("renormalized", None): (70.3, 81.5, 79.0),
    ("first_order_term", None): (68.7, 80.5, 77.8),
    ("none", None): (46.5, 55.1, 71.4),
}
PUBLIC_SPLITS = 10
BASELINE = "Logistic regression"


def fit(model, d, seed, **options):
    """A classifier that has seen the labels of the training and validation rows, and no others."""
    estimator = fits.estimator(model, random_state=seed, **options)
    return estimator.fit(d.features, d.labels, d.graph, train=d.train, validation=d.validation)


def accuracy(estimator, d, on="test"):
    """In percent."""
    rows = getattr(d, on)
    if estimator.model.on_signals:
        return 100 * np.mean(estimator.predict(d.features[rows], d.graph) == d.labels[rows])
    return 100 * np.mean(estimator.predict(d.features, d.graph)[rows] == d.labels[rows])


def on_planetoid(model, name, **options):
    """A run on the public split."""
    return lambda seed, on: accuracy(fit(model, d := data.planetoid(name), seed, **options), d, on)


def on_splits(model, name, **options):
    """A run in which the seed also picks the split."""

    def run(seed, on):
        d = data.labelled(name, seed % PUBLIC_SPLITS)
        return accuracy(fit(model, d, seed, **options), d, on)

    return run


def kipf():
    """Kipf and Welling's Table 3, and then the default model, which has biases."""
    for (rule, degree), published in KIPF.items():
        row = rule + (f", degree {degree}" if degree else "")
        for name, figure in zip(PLANETOID, published, strict=True):
            model = nn.GCN(propagation=rule, degree=degree, bias=False)
            yield row, name, figure, on_planetoid(model, name)
    for name in PLANETOID:
        yield "renormalized, with biases", name, None, on_planetoid(nn.GCN(), name)


def depth():
    """Cora from 2 to 64 layers."""
    for layers in (2, 4, 8, 16, 32, 64):
        yield f"{layers} layers", "GCN", None, on_planetoid(nn.GCN(layers=layers), "cora")
        run = on_planetoid(nn.GCNII(layers=layers), "cora")
        yield f"{layers} layers", "GCNII", 85.5 if layers == 64 else None, run


def remedies():
    """SGC, APPNP and ChebNetII on Cora."""
    yield "SGC", "cora", 81.0, on_planetoid(nn.SGC(), "cora")
    yield "APPNP", "cora", None, on_planetoid(nn.APPNP(), "cora")
    yield "ChebNetII", "cora", None, on_planetoid(nn.ChebNetII(), "cora")


def gat():
    """On Pubmed the paper averages eight output heads, and doubles the rate and the decay."""
    yield "GAT", "citeseer", 72.5, on_planetoid(nn.GAT(), "citeseer")
    yield "GAT", "cora", 83.0, on_planetoid(nn.GAT(), "cora")
    run = on_planetoid(nn.GAT(output_heads=8), "pubmed", learning_rate=0.01, weight_decay=1e-3)
    yield "GAT", "pubmed", 79.0, run


def direction():
    """MagNet with and without its phases."""
    for name in ("telegram_directed", "chameleon_directed"):
        for q in (0, 0.25):
            yield f"MagNet, q = {q}", name, None, on_splits(nn.MagNet(q=q), name)


def transfer():
    """Train on the German Twitch graph and predict the other six."""
    graphs = data.twitch()

    @functools.cache
    def trained(model, seed):
        return fit(model, graphs["DE"], seed)

    def area_under_curve(seed, on, model, d):
        """The chance that a positive node scores above a negative one."""
        scores = trained(model, seed).predict_proba(d.features, d.graph)[:, 1]
        positive, negative = scores[d.labels == 1], scores[d.labels == 0]
        return 100 * mannwhitneyu(positive, negative).statistic / (len(positive) * len(negative))

    for name in sorted(set(graphs) - {"DE"}):
        d = graphs[name]
        share = 100 * np.bincount(d.labels).max() / len(d.labels)
        yield "Share of the larger class", name, None, lambda seed, on, share=share: share
        for model in (nn.GCN(), nn.GraphSAGE()):
            run = lambda seed, on, model=model, d=d: accuracy(trained(model, seed), d)  # noqa: E731
            yield f"{type(model).__name__}, accuracy", name, None, run
            run = functools.partial(area_under_curve, model=model, d=d)
            yield f"{type(model).__name__}, ROC AUC", name, None, run


def sage():
    """GraphSAGE beside PyG's, with the same recipe, at a width that PyG trains in minutes."""
    from bench.peers import pyg_sage

    graphs = data.twitch()
    unseen = [d for name, d in graphs.items() if name != "DE"]
    for aggregator in ("mean", "max"):
        model = nn.GraphSAGE(64, aggregator=aggregator, pool_width=64)
        for library, train in (("specgcn", fit), ("PyG", pyg_sage.Classifier)):

            def on_cora(seed, on, model=model, train=train):
                return accuracy(train(model, d := data.planetoid("cora"), seed), d, on)

            def on_unseen(seed, on, model=model, train=train):
                estimator = train(model, graphs["DE"], seed)
                return np.mean([accuracy(estimator, d) for d in unseen])

            yield f"{aggregator}, {library}", "cora", None, on_cora
            if aggregator == "mean":
                yield f"{aggregator}, {library}", "six unseen Twitch graphs", None, on_unseen


def mnist():
    """Defferrard et al.'s six networks, and the random-walk CNN."""
    shallow = {"filters": 10, "pooling": 1, "hidden": (), "dropout": 0}
    deep = {"filters": (32, 64), "pooling": 4, "hidden": 512, "dropout": 0.5}

    def run(model):
        return lambda seed, on: accuracy(
            fit(model, data.mnist(), seed, progress=True), data.mnist(), on
        )

    for row, sizes, published in (
        ("10 filters", shallow, (95.75, 97.26, 97.48)),
        ("deep", deep, (96.28, 97.15, 99.14)),
    ):
        models = (
            nn.SpectralCNN(control_points=None, **sizes),
            nn.SpectralCNN(**sizes),
            nn.ChebNet(**sizes),
        )
        for column, model, figure in zip(
            ("free", "spline", "Chebyshev"), models, published, strict=True
        ):
            yield row, column, figure, run(model)
    yield "RandomWalkCNN", "grid", None, run(nn.RandomWalkCNN())


def skeletons():
    """UTKinect by subject. It has no validation set, so that is one training subject in five."""
    whole, center = data.utkinect()

    def run(seed, on, model):
        d = whole
        if on == "validation":
            parts = np.array_split(d.train, 5)
            held_out = parts.pop(seed % 5)
            d = d._replace(train=np.concatenate(parts), test=held_out)
        return accuracy(fit(model, d, seed), d) if model else logistic_regression(d)

    models = {
        f"STGCN, {strategy}": nn.STGCN(strategy=strategy, center=center)
        for strategy in ("uniform", "distance", "spatial")
    }
    models["STGCN, spatial, nine blocks"] = nn.STGCN(channels=(64,) * 9, center=center)
    for row, model in (models | {BASELINE: None}).items():
        yield row, "UTKinect", None, functools.partial(run, model=model)


# With the seeds that each takes by default.
TABLES = {
    automatic: 10,
    kipf: 20,
    depth: 3,
    remedies: 20,
    gat: 10,
    direction: 10,
    transfer: 5,
    sage: 10,
    mnist: 1,
    skeletons: 5,
}
