"""Let one unit of heat spread over a grid. The degree grows with the time, so the total holds."""

import numpy as np

import specgcn as sg

G = sg.graphs.grid(101, 101)
source = np.zeros((101, 101))
source[50, 50] = 1

times = [1, 10, 100, 1000]
spread = sg.heat(G, source.ravel(), times)
for t, x in zip(times, spread, strict=True):
    print(f"t = {t:4}: peak {x.max():.6f}, total {x.sum():.9f}")
