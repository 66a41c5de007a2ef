"""Tell griffe, which reads the source for mkdocstrings, what only running it would show."""

import griffe

# What models override is described once, under Model.
HOOKS = {"batch", "depth", "embed", "forward", "prepare", "row_shape"}


class PublicNames(griffe.Extension):
    def on_class_members(self, *, cls, **_):
        """Show a method under `@lazy` as the property that it is."""
        for name, method in cls.functions.items():
            if any(each.callable_path.endswith(".lazy") for each in method.decorators):
                attribute = griffe.Attribute(
                    name,
                    lineno=method.lineno,
                    docstring=method.docstring,
                    annotation=method.returns,
                )
                attribute.labels.add("property")
                cls.set_member(name, attribute)

    def on_package(self, *, pkg, **_):
        """Put the models, which their package finds at run time, in `specgcn.nn`."""
        if pkg.name != "specgcn":
            return
        for name, model in pkg["nn.models"].members.items():
            if model.is_alias and model.target_path.startswith("specgcn.nn.models."):
                pkg["nn"].set_member(name, griffe.Alias(name, model.target_path))
                for hook in HOOKS & model.members.keys():
                    model.final_target.del_member(hook)
