"""The manual's examples do what they say, and its links lead somewhere."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from sklearn.datasets import load_diabetes

import tritonboost
from tables import file_bytes, make_estimator

ROOT = Path(__file__).parents[1]
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md")])


def write_example(page, folder):
    """All of a page's Python as one script, since later blocks go on from earlier ones."""
    blocks = re.findall(r"(?s)```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"))
    (script := folder / "example.py").write_text("\n".join(blocks), encoding="utf-8")
    return script


@pytest.fixture
def run_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    yield lambda page: runpy.run_path(str(write_example(page, tmp_path)))
    pyplot.close("all")


def test_the_readme_learns(run_example):
    names = run_example("README.md")
    assert names["regressor"].score(names["X"], names["y"]) > 0.5


def test_the_plain_functions_grow_two_levels(run_example):
    names = run_example("docs/kernels.md")
    assert [*names["root"].feature, *names["children"].feature] == [1, 2, 2]
    assert names["network"].weight.grad.any() and names["regressor"].model_.n_rounds == 3


def test_several_outputs_have_the_shapes_that_the_page_gives(run_example):
    names = run_example("docs/several-outputs.md")
    assert (names["leaves"].shape, names["probabilities"].shape) == ((1797, 30), (200, 5))


def test_the_sparse_example_explains_by_the_two_words_that_matter(run_example):
    names = run_example("docs/sparse.md")
    assert names["classifier"].score(names["X"], names["y"]) == 1
    assert set(np.argsort(abs(names["shares"]).sum(axis=0)[:-1])[-2:]) == {7, 11}


def test_the_survival_models_learn(run_example):
    names = run_example("docs/survival.md")
    assert names["concordance"] > 0.65
    assert np.corrcoef(np.log(names["times"]), np.log(names["hazard_ratios"]))[0, 1] < -0.9


def test_the_demo_learns():
    names = runpy.run_path(str(ROOT / "examples/demo.py"))
    assert names["classifier"].score(names["X_test"], names["y_test"]) > 0.9


def test_the_interface_resumes_a_checkpoint_and_saves_plots(run_example, tmp_path):
    names = run_example("docs/api.md")
    assert names["longer"].model_.n_rounds == tritonboost.load("checkpoint.json").n_rounds + 10
    assert sorted(each.name for each in tmp_path.glob("*.png")) == ["curves.png", "tree.png"]


def test_the_best_preset_beats_a_constant(run_example):
    names = run_example("docs/best-preset.md")
    assert names["regressor"].validation_score_ < 0.76 * names["y"].std()


def test_the_searches_find_good_parameters(run_example):
    names = run_example("docs/many-fits.md")
    assert names["search"].best_score_ > 0.98 and names["study"].best_value > 0.9


@pytest.mark.parametrize(
    "page",
    [
        "docs/ranking.md",
        "docs/categories-and-text.md",
        "docs/from-catboost.md",
        "docs/from-xgboost.md",
        "docs/large-tables.md",
    ],
)
def test_the_printed_score_is_good(page, run_example, capsys):
    run_example(page)
    assert float(capsys.readouterr().out) > 0.9


def test_serving_converts(run_example):
    names = run_example("docs/serving.md")
    predictions = names["predictions"]
    assert len(names["stages"]) == 4
    np.testing.assert_allclose(names["imported"].predict(names["X"]), predictions, rtol=1e-5)
    assert names["first"] == predictions[0]


@pytest.mark.filterwarnings("ignore:.*non-interactive")
def test_the_tools_explain_tune_and_serve(run_example):
    names = run_example("docs/tools.md")
    explanation, predictions = names["explanation"], names["regressor"].predict(names["X"])
    np.testing.assert_allclose(
        explanation.values.sum(axis=1) + explanation.base_values, predictions
    )
    assert len(names["study"].best_trial.intermediate_values) == 10
    np.testing.assert_array_equal(names["served"].predict(names["X"]), predictions)


def test_two_workers_under_torchrun_write_the_file_of_one_process(tmp_path):
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(sys.path),
        "CUDA_VISIBLE_DEVICES": "",  # so gloo, however many cards there are
        "GLOO_SOCKET_IFNAME": "lo",
    }
    command = [
        sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1",
        "--nproc-per-node=2", write_example("docs/several-gpus.md", tmp_path),
    ]  # fmt: skip
    with subprocess.Popen(command, cwd=tmp_path, env=environment) as launcher:
        try:
            assert launcher.wait(200) == 0
        finally:
            launcher.terminate()  # unlike a kill, this ends its workers too
    alone = make_estimator(n_estimators=20, learning_rate=0.1, max_depth=3)
    alone.fit(*load_diabetes(return_X_y=True))
    assert (tmp_path / "model.json").read_bytes() == file_bytes(alone)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    def exists(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not (anchor and target.exists()):
            return target.exists()
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
        return anchor in [
            re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
        ]

    prose = re.sub(r"(?s)```.*?```", "", page.read_text(encoding="utf-8"))
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", prose)
    assert [link for link in links if not exists(link)] == []
