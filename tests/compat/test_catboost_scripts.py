"""Scripts written for CatBoost give its results after one change of their imports.

A script leaves its results in two dictionaries: `equal` where the mathematics is the same, and
`near` for scores of models that differ.
"""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("catboost")
SCRIPTS = sorted(Path(__file__).with_name("catboost_scripts").glob("*.py"))


def run(source):
    Path("script.py").write_text(source, encoding="utf-8")
    return runpy.run_path("script.py")


def assert_alike(found, expected, where):
    if isinstance(expected, dict):
        assert set(found) == set(expected), where
        for key in expected:
            assert_alike(found[key], expected[key], f"{where}, {key}")
    elif isinstance(expected, list | tuple):
        assert len(found) == len(expected), where
        for pair in zip(found, expected, strict=True):
            assert_alike(*pair, where)
    else:
        assert np.shape(found) == np.shape(expected), where
        if np.asarray(expected).dtype.kind == "f":
            np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4, err_msg=where)
        else:
            np.testing.assert_array_equal(found, expected, err_msg=where)


@pytest.mark.filterwarnings("ignore:The file is in TritonBoost's format", "ignore:The groups")
@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_a_script_gives_catboosts_results(script, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = script.read_text(encoding="utf-8")
    with monkeypatch.context() as patch:
        # Or CatBoost would spend seconds compiling a script's own loss.
        patch.setattr("numba.njit", lambda function: function)
        theirs = run(source)
    monkeypatch.setitem(sys.modules, "catboost", None)  # so that importing it is an error
    ours = run(re.sub(r"(?m)^(import|from) catboost", r"\1 tritonboost.catboost", source))
    assert_alike(ours["equal"], theirs["equal"], script.stem)
    for name, expected in theirs.get("near", {}).items():
        assert ours["near"][name] == pytest.approx(expected, rel=0.2), name
