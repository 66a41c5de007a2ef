"""A whole training step of PyG's stock two-layer models, accelerated and not.

``python -m bench.test_accelerated GRAPH WIDTH SIDE`` prints the bytes that a step of GAT adds.
"""

import copy
import sys

import numpy as np
import pytest

from bench import graphs, machine
from bench.accuracy import data
from bench.cases import Case
from bench.harness import Row, assert_close
from bench.worker import output_of

pytestmark = [pytest.mark.full, pytest.mark.usefixtures("torch_in_this_process")]
pyg, torch = pytest.importorskip("torch_geometric.nn"), pytest.importorskip("torch")

GRAPHS = graphs.for_layers()
MODELS = {"GCN": {}, "GraphSAGE": {}, "GIN": {}, "GAT": {"heads": 4}}
FORMS, AGAINST = ("edges", "csr"), "PyG's faster form"
BATCHES, GRAPH_NODES = 4, 30
# A sampled batch: its seeds, and the neighbours that each node draws at each of two hops.
SEEDS, FANOUT = 128, 10
# The two sides take different numbers of steps, and at this rate their gradients still agree.
RATE = 1e-9

each_model, each_width = (
    pytest.mark.parametrize("name", MODELS),
    pytest.mark.parametrize("width", [32, 256]),
)


def in_both_forms(ends, nodes, *weights):
    """Each form's arguments. The CSR tensor is made outside the timing, even for a new batch."""
    values = weights[0] if weights else torch.ones(ends.shape[1])
    adjacency = torch.sparse_coo_tensor(ends.flip(0), values, (nodes, nodes), check_invariants=True)
    return {"edges": (ends, *weights), "csr": (adjacency.coalesce().to_sparse_csr(),)}


def whole_graph(adjacency):
    return in_both_forms(
        torch.from_numpy(np.array(adjacency.tocoo().coords, np.int64)), adjacency.shape[0]
    )


def trainer(model, x, labels, batches, rows=None):
    """Return a call that takes a step on each batch, with the loss on `rows` or on every node."""
    optimizer = torch.optim.Adam(model.parameters(), RATE, fused=True)

    def steps():
        for batch in batches:
            optimizer.zero_grad()
            out = model(x, *batch)
            scored = (out, labels) if rows is None else (out[rows], labels[rows])
            torch.nn.functional.cross_entropy(*scored).backward()
            optimizer.step()
        return out.detach(), torch.cat([weights.grad.flatten() for weights in model.parameters()])

    return steps


def check(ours, theirs):
    """Gradients go by their norm: a ReLU that rounds to the other side moves a few of them."""
    assert_close(ours[0].numpy(), theirs[0].numpy())
    assert (ours[1] - theirs[1]).norm() < 3e-3 * theirs[1].norm(), "the gradients differ"


def race(compare, case, rows, model, x, labels, batches, scored=None):
    """We take the edge list, which is what most users have."""
    from specgcn.torch import accelerate, routes

    def side(model, form):
        return trainer(model, x, labels, [batch[form] for batch in batches], scored)

    peers = {form: side(copy.deepcopy(model), form) for form in FORMS}
    compare(case, side(accelerate(model), "edges"), peers, rows, check=check)
    assert set(routes(model).values()) == {"specgcn"}


def stock(name, inputs, width, outputs=None, cached=False):
    torch.manual_seed(0)
    options = MODELS[name] | ({"cached": cached} if name == "GCN" else {})
    return getattr(pyg, name)(inputs, width, 2, outputs, **options)


@each_width
@each_model
@pytest.mark.parametrize("graph", GRAPHS)
def test_same_graph(compare, graph, name, width):
    adjacency = graphs.pattern(graph)
    x, labels = torch.randn(nodes := adjacency.shape[0], width), torch.randint(width, (nodes,))
    rows = [
        Row("Accelerated, the same graph", AGAINST, FORMS, 4, 1.5),
        Row(f"`{name}`, the same graph, {width} channels", AGAINST, FORMS),
    ]
    model = stock(name, width, width, cached=True)
    race(compare, Case(graph, name, width=width), rows, model, x, labels, [whole_graph(adjacency)])


@each_width
@each_model
@pytest.mark.parametrize("source", ["cora", "citeseer", "pubmed"])
def test_few_labels(compare, source, name, width):
    """With the data's own features, as a dense tensor, and its own training nodes."""
    dataset = data.planetoid(source)
    x, labels = (
        torch.tensor(dataset.features.toarray(), dtype=torch.float32),
        torch.tensor(dataset.labels),
    )
    model = stock(name, x.shape[1], width, int(labels.max()) + 1, cached=True)
    rows = [Row(f"`{name}`, real features and few labels", AGAINST, FORMS)]
    ends = whole_graph(graphs.from_edges(*dataset.graph.edges()[:2], len(x)))
    race(
        compare,
        Case(source, name, width=width),
        rows,
        model,
        x,
        labels,
        [ends],
        torch.tensor(dataset.train),
    )


def molecules(count):
    """Return the edges, the count of nodes and the rows with labels."""
    sources = torch.arange(nodes := count * GRAPH_NODES)
    steps = torch.randint(1, GRAPH_NODES, (nodes,))
    targets = sources // GRAPH_NODES * GRAPH_NODES + (sources + steps) % GRAPH_NODES
    ends = torch.stack([torch.cat([sources, targets]), torch.cat([targets, sources])])
    return ends.unique(dim=1), nodes, None


def sampled(_):
    """The same for two hops around some seeds, listed as PyG's NeighborLoader lists them."""
    targets = torch.arange(SEEDS * (1 + FANOUT)).repeat_interleave(FANOUT)
    return (
        torch.stack([SEEDS + torch.randperm(len(targets)), targets]),
        SEEDS + len(targets),
        slice(SEEDS),
    )


@each_width
@pytest.mark.parametrize("name", [*MODELS, "GCN, weighted"])
@pytest.mark.parametrize("size", [1, 32, 256, "sampled"])
def test_new_graphs(compare, size, name, width):
    """Each step takes the next of some batches, so nothing can be kept."""
    torch.manual_seed(0)
    batches, is_weighted = [], name not in MODELS
    for _ in range(BATCHES):
        ends, nodes, scored = (sampled if size == "sampled" else molecules)(size)
        batches.append(in_both_forms(ends, nodes, *[0.5 + torch.rand(ends.shape[1])] * is_weighted))
    x, labels = torch.randn(nodes, width), torch.randint(width, (nodes,))
    rows = [
        Row("Accelerated, a new batch at every step", AGAINST, FORMS, 2, 1),
        Row("Accelerated, a new batch at every step", "PyG on the edge list", ("edges",)),
        Row(f"`{name}`, a new batch", AGAINST, FORMS),
    ]
    model = stock("GCN" if is_weighted else name, width, width)
    race(
        compare,
        Case(f"batch of {size}", name, width=width),
        rows,
        model,
        x,
        labels,
        batches,
        scored,
    )


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@each_width
@pytest.mark.parametrize("graph", [name for name in ("pubmed", "rmat") if name in GRAPHS])
def test_gat_memory(results, graph, width):
    cells = {"Graph": graph, "Channels": width}
    for side in ("accelerated", *FORMS):
        peak = int(output_of("bench.test_accelerated", graph, width, side))
        cells[side] = f"{peak / 1e6:,.0f} MB"
    results.add_row("GAT: what two training steps add to the process's memory, at the peak", cells)


def _added_memory(graph, width, side):
    from specgcn.torch import accelerate

    adjacency, model = graphs.pattern(graph), stock("GAT", width, width)
    x, labels = torch.randn(nodes := adjacency.shape[0], width), torch.randint(width, (nodes,))
    batch = whole_graph(adjacency)[side if side in FORMS else "edges"]
    steps = trainer(model if side in FORMS else accelerate(model), x, labels, [batch] * 2)
    return machine.added_memory(steps)


if __name__ == "__main__":
    print(_added_memory(sys.argv[1], int(sys.argv[2]), sys.argv[3]))
