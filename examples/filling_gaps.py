"""Rebuild a field from sensors at 2% of the nodes."""

import numpy as np

import specgcn as sg

rng = np.random.default_rng(0)
points = rng.random((50_000, 2))
G = sg.graphs.knn(points, 10)
field = np.sin(5 * points[:, 0]) + points[:, 1] ** 2
readings = np.where(rng.random(len(field)) < 0.02, field, np.nan)

filled = sg.interpolate(G, readings)
error = np.std(filled - field) / np.std(field)
print(f"{np.isnan(readings).sum():,} values filled, with a relative error of {error:.3f}")
