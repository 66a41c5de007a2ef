"""Axes to draw on, and their pixels."""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure


def new_axes():
    """The body of a fixture. Whatever a test leaves on the axes must be drawable."""
    ax = FigureCanvasAgg(Figure((4, 3))).figure.subplots()
    yield ax
    if ax.has_data():
        ax.figure.draw_without_rendering()


def pixels(ax):
    ax.figure.canvas.draw()
    return np.asarray(ax.figure.canvas.buffer_rgba()) / 255


def colour_at(ax, point):
    image = pixels(ax)[::-1]
    column, row = ax.transData.transform(point).astype(int)
    return image[row, column]
