"""Pictures of signals, filters and spectra. Needs matplotlib: ``pip install ".[plot]"``.

Each function draws on `ax`, or on the current axes, and returns them.
"""

from .positions import layout
from .signals import signal
from .spectra import response, spectrum

__all__ = ["layout", "response", "signal", "spectrum"]
