"""Score every library with its own defaults on a folder of data sets.

`bench/tables.py` describes the files. Scores join those already in the output, so sets and
libraries can be run apart.
"""

import time
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas
from sklearn.feature_extraction.text import CountVectorizer

from bench.contenders import LIBRARIES, Problem
from bench.results import read_earlier, write_results
from bench.tables import list_tables, read_problem

_KINDS = {"regression": "Regressor", "ranking": "Ranker"}
_N_WORDS = 2000


def fit_defaults(library: str, problem: Problem) -> Callable[[np.ndarray], np.ndarray]:
    """Fit `library`'s estimator with its defaults, and return a function from a frame to scores.

    A library is told only what its columns are, and to be quiet. One that cannot read text gets a
    flag for each common word.
    """
    frame: Any = problem.X
    categories = list(frame.select_dtypes("category"))
    texts = list(frame.select_dtypes(exclude=["number", "category"]))
    settings_of: dict[str, dict[str, Any]] = {
        "tritonboost": {"text_features": texts},
        "xgboost": {"enable_categorical": True},
        "lightgbm": {"verbose": -1},
        "catboost": {
            "cat_features": categories, "text_features": texts, "verbose": 0,
            "allow_writing_files": False,
        },
    }  # fmt: skip
    settings = settings_of[library]
    words = {
        name: CountVectorizer(binary=True, max_features=_N_WORDS).fit(frame[name])
        for name in ([] if "text_features" in settings else texts)
    }

    def prepare(X: Any) -> Any:
        if library == "catboost":  # it refuses missing categories
            return X.astype(dict.fromkeys(categories, object)).fillna(dict.fromkeys(categories, ""))
        flags = [
            pandas.DataFrame(own.transform(X[name]).toarray(), X.index).add_prefix(name)
            for name, own in words.items()
        ]
        return pandas.concat([X.drop(columns=list(words)), *flags], axis=1)

    queries: dict[str, Any] = {}
    if problem.qid is not None:
        sizes = np.unique(problem.qid, return_counts=True)[1]
        queries = {"group_id": problem.qid} if library == "catboost" else {"group": sizes}
    name = LIBRARIES[library] + _KINDS.get(problem.task, "Classifier")
    estimator = getattr(import_module(library), name)(**settings)
    estimator.fit(prepare(frame), problem.y, **queries)
    predict = estimator.predict if problem.task in _KINDS else estimator.predict_proba
    return lambda X: predict(prepare(X))


def run(folder: Path, sets: Sequence[str] | None, libraries: Sequence[str], output: Path) -> None:
    """Score `libraries` on the `sets` in `folder`, or all, and add the losses to `output`."""
    measured = read_earlier(output, "sets")
    for name, path in list_tables(folder, sets).items():
        problem = read_problem(path)
        own = measured.setdefault(
            name, {"task": problem.task, "shape": problem.X.shape, "losses": {}}
        )
        for library in libraries:
            start = time.perf_counter()
            loss = problem.test_loss(fit_defaults(library, problem)(problem.X_test))
            own["losses"][library] = loss
            print(
                f"{name}, {library}: {loss:.6g} in {time.perf_counter() - start:.0f} s", flush=True
            )
            write_results(output, sets=measured)
