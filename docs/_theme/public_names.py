"""Tell griffe, which reads the source for mkdocstrings, what only running it would show."""

import re

import griffe

# What models override is described once, under Model.
HOOKS = {"batch", "depth", "embed", "forward", "prepare", "row_shape"}
# The space before a type that is a list in words, as in "X : array_like, shape (n,)".
BEFORE_PROSE = re.compile(r"^([\w*, ]+ : )(?=.*, (?!optional))", re.MULTILINE)


class PublicNames(griffe.Extension):
    def on_instance(self, *, obj, **_):
        """Keep types that are prose from parsing as Python, which would reprint them as tuples."""
        if obj.docstring:
            text = BEFORE_PROSE.sub("\\1\N{WORD JOINER}", obj.docstring.value)
            obj.docstring.value = text.replace(", shape (", ", shape\N{NO-BREAK SPACE}(")

    def on_class_members(self, *, cls, **_):
        if "NamedTuple" in map(str, cls.bases):
            _add_constructor(cls)
        for method in cls.functions.values():
            if any(each.callable_path.endswith(".lazy") for each in method.decorators):
                _make_property(cls, method)

    def on_package(self, *, pkg, **_):
        """Put the models, which their package finds at run time and its stub lists, in `nn`."""
        if pkg.name != "specgcn":
            return
        for name, model in pkg["nn.models"].members.items():
            if model.is_alias and model.target_path.startswith("specgcn.nn.models."):
                pkg["nn"].set_member(name, griffe.Alias(name, model.target_path))
                for hook in HOOKS & model.members.keys():
                    model.final_target.del_member(hook)


def _add_constructor(cls):
    kind = griffe.ParameterKind.positional_or_keyword
    fields = [
        griffe.Parameter(name, kind=kind, default=field.value)
        for name, field in cls.attributes.items()
        if "property" not in field.labels
    ]
    parameters = griffe.Parameters(griffe.Parameter("self", kind=kind), *fields)
    cls.set_member("__init__", griffe.Function("__init__", parameters=parameters, lineno=0))


def _make_property(cls, method):
    attribute = griffe.Attribute(method.name, lineno=method.lineno, docstring=method.docstring)
    attribute.labels.add("property")
    cls.set_member(method.name, attribute)
