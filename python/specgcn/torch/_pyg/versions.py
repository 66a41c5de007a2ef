"""The releases of PyG whose layers have been compared with ours. Another may compute otherwise."""

import torch_geometric

TESTED = ("2.7.0", "2.8.0", "2.8.0.post1", "2.8.1")

#: It returns the attention weights for False as well as for True.
TAKES_FALSE_FOR_TRUE = torch_geometric.__version__ == "2.7.0"


def objection() -> str | None:
    """Return why the installed PyG is to be left alone, if it is."""
    if (version := torch_geometric.__version__) in TESTED:
        return None
    return f"specgcn has been tested with PyG {', '.join(TESTED)}, and this is {version}"
