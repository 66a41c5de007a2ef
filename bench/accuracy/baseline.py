"""Logistic regression on the features alone, which a graph model has to beat."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, KFold, PredefinedSplit
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

PENALTIES = 1 / np.logspace(-3, 4, 8)


def logistic_regression(d, on="test", scoring="accuracy"):
    """A score in percent. The penalty is chosen on the validation rows, or else by five folds."""
    X, steps = d.features, [("model", LogisticRegression(max_iter=2000))]
    if X.ndim > 2:  # Signals are flattened, and standardised as ST-GCN's input is.
        X, steps = X.reshape(len(X), -1), [("scale", StandardScaler()), *steps]
    seen = np.r_[d.train, d.validation]
    folds = PredefinedSplit(np.isin(seen, d.validation) - 1) if len(d.validation) else KFold(5)
    search = GridSearchCV(
        Pipeline(steps), {"model__alpha": PENALTIES}, scoring=scoring, cv=folds, refit=False
    )
    best = search.fit(X[seen], d.labels[seen]).best_params_
    fitted, rows = (
        Pipeline(steps).set_params(**best).fit(X[d.train], d.labels[d.train]),
        getattr(d, on),
    )
    return 100 * get_scorer(scoring)(fitted, X[rows], d.labels[rows])
