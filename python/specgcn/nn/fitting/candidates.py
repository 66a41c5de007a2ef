"""The models that an estimator tries when it is given none."""

from typing import NamedTuple

from ..model import Model, Recipe
from .features import Samples


class Candidate(NamedTuple):
    model: Model
    recipe: Recipe
    undirected: bool = False


def candidates_for(samples: Samples, labels: int) -> list[Candidate]:
    return []
