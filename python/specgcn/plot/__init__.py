"""Pictures of signals, filters and spectra. Needs matplotlib: `pip install ".[plot]"`.

Each function but `layout` draws on `ax`, or on the current axes, and returns them.
"""

from .positions import layout
from .responses import response
from .signals import signal
from .spectra import spectrum

__all__ = ["layout", "response", "signal", "spectrum"]
