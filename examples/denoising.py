"""Remove noise from a signal on a point cloud, in two ways."""

import numpy as np

import specgcn as sg

rng = np.random.default_rng(0)
points = rng.random((20_000, 2))
G = sg.graphs.knn(points, 8)
clean = np.sin(6 * points[:, 0]) * np.cos(4 * points[:, 1])
noisy = clean + 0.5 * rng.standard_normal(len(clean))

denoised = sg.denoise(G, noisy, strength=10)
low_pass = sg.Filter(G, sg.kernels.lowpass(cutoff=0.1, width=0.1))
low_passed = low_pass @ noisy


def error(x):
    return np.sqrt(np.mean((x - clean) ** 2))


print(f"noisy      {error(noisy):.3f}")
print(f"Tikhonov   {error(denoised):.3f}")
print(f"low-pass   {error(low_passed):.3f}  {low_pass}")
