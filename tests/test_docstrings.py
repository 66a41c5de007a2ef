"""The examples in the docstrings run, from the installed package."""

import doctest
import importlib
import pkgutil

import pytest

import specgcn as sg

MODULES = [module.name for module in pkgutil.walk_packages(sg.__path__, "specgcn.")]


@pytest.mark.parametrize("name", MODULES)
def test_examples(name):
    assert doctest.testmod(importlib.import_module(name)).failed == 0
