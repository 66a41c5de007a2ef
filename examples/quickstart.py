"""Denoise signals on a graph of 250,000 nodes beside SciPy, then train a GCN on it."""

from time import perf_counter

import numpy as np
import scipy.sparse as sp

import specgcn as sg


def scipy_filter(shifted, x, coefficients):
    """The Chebyshev recurrence as one would write it with SciPy."""
    previous, current = x, shifted @ x
    result = coefficients[0] * previous + coefficients[1] * current
    for coefficient in coefficients[2:]:
        previous, current = current, 2 * (shifted @ current) - previous
        result += coefficient * current
    return result


def best_of_three(call):
    seconds = []
    for _ in range(3):
        start = perf_counter()
        result = call()
        seconds.append(perf_counter() - start)
    return result, min(seconds)


def rms(values):
    return np.sqrt(np.mean(values**2))


rng = np.random.default_rng(0)
points = rng.random((250_000, 2))
graph = sg.graphs.knn(points, 8)

clean = np.sin(points @ rng.uniform(2, 10, (2, 16))).astype(np.float32)
noisy = clean + 0.5 * rng.standard_normal(clean.shape, dtype=np.float32)

# A graph stands for its Laplacian L = D - A, so this is exp(-2 L).
heat = sg.Filter(graph, sg.kernels.heat(2))
smooth, ours = best_of_three(lambda: heat @ noisy)

laplacian, coefficients = graph.laplacian("combinatorial").tocsr(), heat.coefficients
shifted = (2 / heat.interval[1] * laplacian - sp.eye_array(graph.n_nodes)).astype(np.float32)
expected, theirs = best_of_three(lambda: scipy_filter(shifted, noisy, coefficients.astype("f4")))

print(f"{graph}, {noisy.shape[1]} signals")
print(f"error: {rms(noisy - clean):.3f} before, {rms(smooth - clean):.3f} after")
print(f"largest difference from SciPy: {np.abs(smooth - expected).max():.1e}")
print(f"specgcn {ours * 1e3:.0f} ms, SciPy {theirs * 1e3:.0f} ms: {theirs / ours:.1f}x faster")

# Label 200 nodes with their quadrant, and learn the others' from very noisy coordinates.
quadrants = (points > 0.5) @ [1, 2]
features = (points - 0.5 + 0.5 * rng.standard_normal(points.shape)).astype(np.float32)
start = perf_counter()
classifier = sg.nn.NodeClassifier(sg.nn.GCN()).fit(features, quadrants, graph, train=range(200))
seconds, accuracy = (
    perf_counter() - start,
    np.mean(classifier.predict(features, graph) == quadrants),
)
alone = np.mean((features > 0) @ [1, 2] == quadrants)
print(
    f"GCN trained in {seconds:.2f} s: {accuracy:.0%} right, against {alone:.0%} without the graph"
)
