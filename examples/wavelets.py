"""Split a signal into scales, put it together again, and draw it all in wavelets.png.

The finer the band, the more closely it picks out the signal's edge. Needs the plot extra.
"""

import matplotlib.pyplot as plt
import numpy as np

import specgcn as sg

points = np.random.default_rng(0).uniform(-1, 1, (9_000, 2))
radii = np.hypot(*points.T)
points = points[(radii > 0.3) & (radii < 1)]
G = sg.graphs.knn(points, 12)
x = np.where(points[:, 1] > 0.4 * np.sin(5 * points[:, 0]) + 0.35, 1.0, -1.0)

W = sg.Wavelets(G)
C = W.transform(x)
restored = W.inverse(C)
print(f"{W}\nlargest error there and back: {abs(restored - x).max():.1e}")

figure, axes = plt.subplots(1, 5, figsize=(13, 2.9), layout="constrained")
panels = {"signal": x, "low-pass": C[0], "coarsest band": C[1], "finer band": C[3]}
for ax, (title, values) in zip(axes, panels.items(), strict=False):
    limit = 0.8 * abs(values).max()
    sg.plot.signal(
        G, values, points, ax=ax, colorbar=False, cmap="coolwarm", vmin=-limit, vmax=limit
    )
    ax.set_title(title)
sg.plot.response(W, ax=axes[-1]).set_title("the five filters")
figure.savefig("wavelets.png", dpi=90)
