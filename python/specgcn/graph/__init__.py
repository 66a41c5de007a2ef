"""`Graph`, its operators, the ways to build it, and its coarsening."""

from .coarsening import coarsen, membership, merged
from .edges import edges_of
from .graph import Graph, GraphLike, as_any_graph, as_graph, graph_of
from .graph import restore as _restore  # as stored pickles name it
from .laplacians import LaplacianLike, as_laplacian, as_semidefinite, lambda_max
from .operators import GraphOperators
from .weights import as_weights, refuse_asymmetry
