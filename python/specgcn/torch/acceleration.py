"""Speed up a PyG model in place, and see what it runs on."""

import sys
import warnings

from torch.nn import Module


def _graph_layers(model: Module) -> dict[str, Module]:
    if not isinstance(model, Module):
        raise TypeError(f"the model must be a torch.nn.Module, not {type(model).__name__}")
    pyg = sys.modules.get("torch_geometric.nn")  # Without it, no model has a layer of its.
    modules = model.named_modules() if pyg else ()
    return {name: layer for name, layer in modules if pyg.MessagePassing in type(layer).__mro__}  # type: ignore[union-attr]


def accelerate[Model: Module](model: Model) -> Model:
    """Send the PyG layers of a model through specgcn's kernels, in place.

    They are `GCNConv`, `ChebConv`, `SAGEConv`, `GraphConv`, `GINConv`, `GATConv`, `SGConv`,
    `TAGConv`, `APPNP` and `GCN2Conv`. Parameters, outputs and gradients stay what they were, but
    for rounding. A call that the kernels do not cover runs PyG's own code, and `routes` says why.

    A version of PyG that specgcn has not been tested with is left alone, with a warning.

    Parameters
    ----------
    model : torch.nn.Module
        Any model, or one layer.

    Returns
    -------
    torch.nn.Module
        The same object.

    Examples
    --------
    >>> from torch_geometric.nn import GraphSAGE
    >>> from specgcn.torch import accelerate, routes
    >>> model = accelerate(GraphSAGE(8, 16, num_layers=2))
    >>> routes(model)
    {'convs.0': 'specgcn', 'convs.1': 'specgcn'}
    """
    if layers := _graph_layers(model):
        from ._pyg import classes, versions

        if untested := versions.objection():
            warnings.warn(f"the model is left as it is, since {untested}", stacklevel=2)
            return model
        for layer in layers.values():
            classes.adopt(layer)
    return model


def routes(model: Module) -> dict[str, str]:
    """Say what each PyG layer of a model runs on.

    Where the reason lies in the arguments, such as their device, it is that of the layer's last
    call outside `torch.compile`.

    Parameters
    ----------
    model : torch.nn.Module
        Any model, or one layer.

    Returns
    -------
    dict of str to str
        For each layer's name in `named_modules`, either `"specgcn"`, or `"PyG: "` and the reason.

    Examples
    --------
    >>> from torch_geometric.nn import GCN
    >>> from specgcn.torch import routes
    >>> routes(GCN(8, 16, num_layers=1))
    {'convs.0': 'PyG: it has not been accelerated'}
    """
    if not (layers := _graph_layers(model)):
        return {}
    from ._pyg import classes

    reasons = {name: classes.reason_for_pyg(layer) for name, layer in layers.items()}
    return {name: f"PyG: {reason}" if reason else "specgcn" for name, reason in reasons.items()}
