"""Every public name has an entry where a reader would look for it, and so does each argument.

A parameter or a member needs a row in a table. An argument must stand in its function's own row
or section. A word that happens to occur elsewhere in the manual does not count.
"""

import inspect
import re
from pathlib import Path

import pytest
from sklearn.base import BaseEstimator

import tritonboost
import tritonboost_kernels
from tritonboost import (
    Model,
    TritonBoostClassifier,
    TritonBoostRanker,
    TritonBoostRegressor,
    callback,
    plot,
)

DOCS = Path(__file__).parents[1] / "docs"


def read_section(link):
    """The text, without examples, of "page.md" or of "page.md#Heading" up to the next heading."""
    page, _, heading = link.partition("#")
    text = re.sub(r"(?s)```.*?```", "", (DOCS / page).read_text(encoding="utf-8"))
    if not heading:
        return text
    _, *parts = re.split(r"(?m)^#+ (.*)$", text)
    return dict(zip(parts[::2], parts[1::2], strict=True))[heading]


def quoted_words(text):
    return set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]+)`", text))))


def read_entries(*links):
    """By each name that opens a quote in the first cell of a table's row, that whole row."""
    rows = re.findall(r"(?m)^\| `.*", "\n".join(map(read_section, links)))
    return {
        name: row
        for row in rows
        for quote in re.findall(r"`([^`]+)`", row.split("|")[1])
        for name in re.findall(r"^\w+", quote)
    }


def arguments(function):
    return set(inspect.signature(function).parameters) - {"self"}


def test_the_interface_opens_with_every_public_name():
    assert set(tritonboost.__all__) - quoted_words(read_section("api.md#Interface")) == set()


@pytest.mark.parametrize("kind", [TritonBoostRegressor, TritonBoostClassifier, TritonBoostRanker])
def test_every_parameter_has_a_row(kind):
    entries = read_entries(
        "parameters.md#Trees", "parameters.md#Loss settings", "parameters.md#Evaluation",
        "parameters.md#Machine", "api.md#Classes", "ranking.md#Loss settings",
        "survival.md#Loss settings",
        "categories-and-text.md#Categories, text and embeddings",
    )  # fmt: skip
    assert set(kind().get_params()) - set(entries) == set()


@pytest.mark.parametrize("kind", [TritonBoostRegressor, TritonBoostClassifier, TritonBoostRanker])
def test_every_member_of_an_estimator_has_a_row_with_its_arguments(kind):
    entries = read_entries("api.md#Estimators")
    of_xgboost = quoted_words(read_section("from-xgboost.md#Spellings that work"))
    of_queries = set(read_entries("ranking.md#Queries, pairs and weights"))
    elsewhere = of_xgboost | (of_queries if kind is TritonBoostRanker else set())
    # scikit-learn documents what it gives to every estimator.
    ours = [vars(each) for each in kind.__mro__ if each.__module__.startswith("tritonboost")]
    members = {name for own in ours for name in own if not name.startswith(("_", "set_"))}
    members -= set(dir(BaseEstimator))
    for name in sorted(members - of_xgboost - set(TritonBoostClassifier().get_params())):
        assert name in entries
        if callable(member := getattr(kind, name)):
            # XGBoost's page explains `iteration_range`, but each method must say that it takes it.
            known = quoted_words(entries[name]) | elsewhere - {"iteration_range"}
            assert arguments(member) - known == set(), name


def public_members(owner):
    names = getattr(owner, "__all__", None) or vars(owner)
    return {name: getattr(owner, name) for name in names if not name.startswith("_")}


@pytest.mark.parametrize(
    ("heading", "members", "shared"),
    [
        (
            "Model",
            public_members(Model) | {"load": tritonboost.load},
            {"device", "n_jobs", "feature_layout"},
        ),
        ("Plots", public_members(plot), {"ax"}),
        ("Callbacks", public_members(callback), set()),
    ],
    ids=["Model", "plot", "callback"],
)
def test_every_member_has_a_row_with_its_arguments(heading, members, shared):
    """The `shared` arguments are explained once, in the section's text."""
    entries = read_entries(f"api.md#{heading}")
    assert shared <= quoted_words(read_section(f"api.md#{heading}"))
    assert set(members) == set(entries)
    for name, member in members.items():
        if callable(member) and member is not callback.TrainingState:  # only a fit makes one
            assert arguments(member) - shared - quoted_words(entries[name]) == set(), name


def test_every_plain_function_has_a_row_with_its_arguments():
    entries = read_entries("kernels.md#Functions")
    members = public_members(tritonboost_kernels)
    assert set(entries) == set(members)
    for name, function in members.items():
        assert arguments(function) - quoted_words(entries[name]) == set(), name


@pytest.mark.parametrize("name", ["fit_many", "SearchCV"])
def test_many_fits_are_explained_with_their_arguments(name):
    section = read_section(f"many-fits.md#{name}")
    assert arguments(getattr(tritonboost, name)) - quoted_words(section) == set()


def test_stripe_is_explained_with_its_arguments():
    section = read_section("several-gpus.md#Dividing the rows")
    assert {"stripe", *arguments(tritonboost.stripe)} - quoted_words(section) == set()
