"""Imports go one way, and some knowledge stays in one package."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# From the bottom up. A package or module may import only from the rows before its own.
LAYERS = [
    ["defaults"],
    ["backends", "parameters"],
    ["data"],
    ["objectives", "eval_sets"],
    ["features", "grower", "routing"],
    ["model"],
    ["callback"],
    ["training"],
    ["distributed", "compat", "plot"],
    ["dataset", "hooks"],
    ["fitting"],
    ["pilot", "preset"],
    ["base_estimator"],
    ["estimators"],
    ["ranker"],
    ["selection"],
    ["compat.catboost", "compat.xgboost"],
    ["shap", "catboost", "xgboost"],
    ["__init__"],
    ["cli"],
    ["__main__"],
]
HEIGHTS = {name: height for height, row in enumerate(LAYERS) for name in row}
SOURCES = sorted((ROOT / "tritonboost").rglob("*.py"))


def layer_of(parts):
    """A package inside another may have a layer of its own."""
    return nested if (nested := ".".join(parts[:2])) in HEIGHTS else parts[0]


def package_of(path):
    return layer_of(path.relative_to(ROOT / "tritonboost").with_suffix("").parts)


def imports_of(path):
    """Those inside functions too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{each.name}" for each in node.names)


def our_imports():
    for path in SOURCES:
        for name in imports_of(path):
            if name.startswith("tritonboost."):
                imported = layer_of(name.split(".")[1:])
                yield path, imported if imported in HEIGHTS else "__init__"


def test_every_package_has_its_layer():
    assert set(map(package_of, SOURCES)) == HEIGHTS.keys()


def test_imports_go_only_downwards():
    upwards = [
        f"{path.relative_to(ROOT)} imports {imported}"
        for path, imported in our_imports()
        if imported != package_of(path) and HEIGHTS[imported] >= HEIGHTS[package_of(path)]
    ]
    assert upwards == []


@pytest.mark.parametrize(
    ("package", "users"),
    [
        (
            "compat",
            {"base_estimator", "hooks", "cli", "catboost", "compat.catboost", "compat.xgboost"},
        ),
        ("compat.xgboost", {"xgboost", "shap"}),
        ("compat.catboost", {"catboost", "shap"}),
        ("distributed", {"dataset", "fitting", "__init__"}),
    ],
)
def test_only_the_doors_import(package, users):
    assert {package_of(path) for path, each in our_imports() if each == package} - {
        package
    } == users


def test_nothing_behind_the_doors_knows_of_workers():
    knowing = {"distributed", "preset", "dataset", "fitting", "base_estimator", "__init__"}
    words = re.compile(r"\bworkers?\b|process_group\.|torch\.distributed", re.IGNORECASE)
    found = [
        str(path.relative_to(ROOT))
        for path in SOURCES
        if package_of(path) not in knowing and words.search(path.read_text(encoding="utf-8"))
    ]
    assert found == []


def test_the_kernels_import_nothing_of_the_library():
    for path in (ROOT / "kernels").rglob("*.py"):
        assert not {name.split(".")[0] for name in imports_of(path)} & {"tritonboost", "bench"}, (
            path
        )


def test_only_the_benchmarks_tests_import_the_benchmarks():
    for path in [*SOURCES, *(ROOT / "tests").rglob("*.py")]:
        if path.parent.name != "benchmarks":
            assert "bench" not in {name.split(".")[0] for name in imports_of(path)}, path
