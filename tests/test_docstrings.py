"""Every public module, class, function and method has a docstring, or inherits one."""

import ast
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = ["tritonboost", "kernels/tritonboost_kernels", "bench"]


@cache
def read_modules():
    """The syntax trees by module name. Nothing is imported, so the test needs no Triton."""
    modules = {}
    for package in (ROOT / each for each in PACKAGES):
        for path in package.rglob("*.py"):
            name = ".".join(path.relative_to(package.parent).with_suffix("").parts)
            modules[name.removesuffix(".__init__")] = ast.parse(path.read_bytes())
    return modules


def find_bases(cls, module, modules):
    """Yield the project's own ancestors of a class."""
    for name in (ast.unparse(base).partition("[")[0] for base in cls.bases):
        home = module
        for node in module.body:
            if isinstance(node, ast.ImportFrom) and name in (each.name for each in node.names):
                home = modules.get(node.module, module)
        for node in home.body:
            if isinstance(node, ast.ClassDef) and node.name == name and node is not cls:
                yield node
                yield from find_bases(node, home, modules)


def list_public(scope):
    definitions = (each for each in scope.body if isinstance(each, ast.ClassDef | ast.FunctionDef))
    return [each for each in definitions if not each.name.startswith("_")]


def list_undocumented(module, modules):
    missing = [] if ast.get_docstring(module) else ["<module>"]
    missing += [each.name for each in list_public(module) if not ast.get_docstring(each)]
    for cls in (each for each in list_public(module) if isinstance(each, ast.ClassDef)):
        family = [cls, *find_bases(cls, module, modules)]
        known = {
            each.name for own in family for each in list_public(own) if ast.get_docstring(each)
        }
        missing += [
            f"{cls.name}.{each.name}" for each in list_public(cls) if each.name not in known
        ]
    return missing


@pytest.mark.parametrize("package", [Path(each).name for each in PACKAGES])
def test_public_definitions_have_docstrings(package):
    modules = read_modules()
    # An op's `cases.py` only builds test inputs.
    names = [
        name for name in modules if name.split(".")[0] == package and not name.endswith(".cases")
    ]
    assert names
    missing = {name: list_undocumented(modules[name], modules) for name in names}
    assert {name: own for name, own in missing.items() if own} == {}


def test_only_a_documented_method_of_an_ancestor_excuses_an_override():
    base = ast.parse("class Base:\n def told(self): 'Text.'\n def untold(self): ...")
    child = ast.parse(
        "from base import Base\n"
        "def plain(): ...\n"
        "def _private(): ...\n"
        "class Child(Base):\n 'Text.'\n def told(self): ...\n def untold(self): ...\n"
        "class Stranger:\n def told(self): ..."
    )
    assert list_undocumented(child, {"base": base}) == [
        "<module>", "plain", "Stranger", "Child.untold", "Stranger.told"
    ]  # fmt: skip
