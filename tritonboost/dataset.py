"""`Dataset`: a table that is read, checked and binned once, for any number of fits."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import fields
from typing import Any, Self

import numpy as np

from tritonboost.backends.choice import choose_backend
from tritonboost.backends.threads import training_threads
from tritonboost.data.batches.values import StreamedValues
from tritonboost.data.binning import Binning, binning_bytes
from tritonboost.data.columns import DECLARING
from tritonboost.data.foreign import on_host
from tritonboost.data.queries import RawQueries
from tritonboost.data.raw import RawSet, Streamed
from tritonboost.data.sampling import scale_rows
from tritonboost.data.sets import Reading, StoredSet
from tritonboost.data.vectors import read_targets
from tritonboost.distributed.batches import read_own_batches
from tritonboost.distributed.joining import join_workers
from tritonboost.distributed.workers import Workers
from tritonboost.model.model import check_n_jobs
from tritonboost.parameters import check_parameters

# For each row: its target, margin, gradient and hessian, both again as integers, and its node.
_LEAST_TRAINING_BYTES = 29


class Dataset(StoredSet):
    """X with its targets, read, checked, coded and binned once, and kept on a device.

    Estimators take it in place of X and y in `fit`, `eval_set`, `predict` and `score`, and give the
    model that they would for those arguments. It never changes. It copies all but X, to which it
    refers for exact splits, categories and predictions, so leave X as it is meanwhile.

    y: numbers or labels, as the estimator will decide. Only a set to predict for can do without.
    sample_weight, base_margin: as in `fit`.
    qid, group, group_weight, pairs, pair_weight: as in the ranker's `fit`.
    cat_features, text_features, embedding_features, max_bin: as the estimators' parameters.
    random_state: the seed of the rows that cuts are chosen from, in tables of over 131,072 rows.
    device: where the bins are kept. An estimator whose own is "auto" trains there.
    n_jobs: the threads that bin it on a CPU; by default all cores.
    process_group: if X holds only this worker's rows. Fits on the Dataset use that group.
    """

    def __init__(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        base_margin: Any = None,
        qid: Any = None,
        group: Any = None,
        group_weight: Any = None,
        pairs: Any = None,
        pair_weight: Any = None,
        cat_features: Sequence[int | str] | None = None,
        text_features: Sequence[int | str] | None = None,
        embedding_features: Sequence[int | str] | None = None,
        max_bin: int = 256,
        random_state: Any = 0,
        device: str = "auto",
        n_jobs: int | None = None,
        process_group: Any = None,
    ) -> None:
        workers = join_workers(process_group, device)
        with workers.together():
            if isinstance(X, Dataset):
                raise ValueError("X is a Dataset already. For some of its rows, use its subset.")
            reading = _plan_reading(
                cat_features, text_features, embedding_features, max_bin, random_state, n_jobs
            )
            queries = RawQueries(*map(_own_copy, (qid, group, group_weight, pairs, pair_weight)))
            y, sample_weight, base_margin = map(_own_copy, (y, sample_weight, base_margin))
            raw = RawSet(
                X, y, sample_weight, base_margin, queries if _list_given(queries) else None
            )
        self._load(raw, reading, workers, device, n_jobs)

    @classmethod
    def from_batches(
        cls,
        make_batches: Callable[[], Iterable[Any]],
        *,
        cat_features: Sequence[int | str] | None = None,
        text_features: Sequence[int | str] | None = None,
        embedding_features: Sequence[int | str] | None = None,
        max_bin: int = 256,
        random_state: Any = 0,
        device: str = "auto",
        n_jobs: int | None = None,
        process_group: Any = None,
    ) -> Self:
        """The Dataset of all batches' rows in turn, binned without ever holding all their numbers.

        make_batches: returns an iterable of batches. It is called for each pass, now and in later
            fits and predictions, and must give the same batches each time. A batch is (X, y), or
            (X, y, sample_weight), or a dictionary of the constructor's arguments from X to
            `pair_weight`. Its `pairs` hold its own row numbers.
        process_group: if the batches are only this worker's. It may have none.

        The other arguments are the constructor's. Raises `MemoryError` before binning if the device
        has no room to train.
        """
        workers = join_workers(process_group, device)
        with workers.together():
            reading = _plan_reading(
                cat_features, text_features, embedding_features, max_bin, random_state, n_jobs
            )
            choose_backend(device, None)  # an absent GPU is better heard of before a long pass
        data = cls.__new__(cls)
        raw = read_own_batches(workers, make_batches, reading.declared)
        data._load(raw, reading, workers, device, n_jobs)
        return data

    def _load(
        self, raw: RawSet, reading: Reading, workers: Workers, device: str, n_jobs: int | None
    ) -> None:
        workers.agree({
            "max_bin and random_state": reading.binning,
            "whether X comes in batches": isinstance(raw.X, Streamed),
        })  # fmt: skip
        checked = workers.check_set(raw, reading)
        super().__init__(raw, reading, checked)
        self.workers, table = workers, self.table
        self._shape = len(checked.values), table.columns.count
        with workers.together():
            backend = choose_backend(device, table.values)
            if isinstance(raw.X, Streamed):
                row_bytes = binning_bytes(1, table.columns.count) + _LEAST_TRAINING_BYTES
                backend.check_room(len(table.values) * row_bytes, table.shard.n_rows * row_bytes)
        backend.collectives, self._device = workers.collectives, backend.name
        with training_threads(n_jobs):
            table.load(backend)
        if isinstance(table.values, StreamedValues):  # of its samples, later fits read only this
            table.values.batches.resample(table.shard.find(scale_rows(table.shard.n_rows)))

    def subset(self, rows: Any) -> Self:
        """A view of some of the rows, which shares this Dataset's cuts and bins.

        `rows` holds row numbers, each at most once, or a boolean for every row, or is a slice. Rows
        of weight zero are counted too. Their order matters only to predictions, which follow it.
        A model fitted to the view depends on no target outside it.
        """
        chosen = _read_rows(rows, len(self))
        return self.view(chosen if self.raw.rows is None else self.raw.rows[chosen])

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns, as the caller counts them."""
        return self._shape if self.raw.rows is None else (len(self.raw.rows), self._shape[1])

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """The names of X's columns, if it is a frame."""
        return self.table.columns.names

    @property
    def device(self) -> str:
        """Where the bins are, such as "cpu" or "cuda:0"."""
        return self._device

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        part = "" if self.raw.rows is None else f" of {self._shape[0]:,}"
        return f"<Dataset: {len(self):,}{part} rows, {self.shape[1]:,} columns, on {self.device}>"


GivenSet = RawSet | Dataset


def given_set(raw: RawSet) -> GivenSet:
    """The Dataset that was passed as X, checked against the other arguments, or else `raw`.

    `raw.queries` is set exactly if the estimator ranks.
    """
    if not isinstance(data := raw.X, Dataset):
        return raw
    beside = [name for name in _list_given(raw) if name not in ("X", "queries")]
    if beside := beside + _list_given(raw.queries or RawQueries()):
        raise ValueError(f"A Dataset brings its own {beside[0]}. Give it when the Dataset is made.")
    if raw.queries is None and data.raw.queries is not None:
        raise ValueError("This Dataset has queries or pairs. Use TritonBoostRanker.")
    if raw.queries is not None and data.raw.queries is None:
        raise ValueError("Ranking needs queries. Make the Dataset with qid, group or pairs.")
    return data


def make_dataset(raw: RawSet, parameters: Mapping[str, Any]) -> Dataset:
    """A Dataset that has read a set as an estimator with these parameters would."""
    names = *DECLARING, "max_bin", "random_state", "device", "n_jobs", "process_group"
    chosen = {name: parameters[name] for name in names if parameters[name] is not None}
    if raw.queries is not None and not _list_given(raw.queries):
        raise ValueError("Ranking needs queries: qid, with each row's id, or group, or pairs.")
    queries = vars(raw.queries or RawQueries())
    return Dataset(
        raw.X, raw.y, raw.sample_weight, base_margin=raw.base_margin, **queries, **chosen
    )


def fill_from_dataset(X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any]:
    """y and the weights to score by, on the host. Where they are None, a Dataset gives its own."""
    if isinstance(X, Dataset):
        y = X.raw.take(X.raw.y) if y is None else y
        sample_weight = X.raw.take(X.raw.sample_weight) if sample_weight is None else sample_weight
    if y is None:
        raise ValueError("score requires y to be passed, but the target y is None.")
    y, weights = on_host(y), on_host(sample_weight)
    if np.asarray(y).dtype == object:  # scikit-learn takes no numbers that are boxed
        y = read_targets(y, "y", np.shape(y))
    return y, weights


def _plan_reading(
    categories: Any, texts: Any, embeddings: Any, max_bin: Any, random_state: Any, n_jobs: Any
) -> Reading:
    check_n_jobs(n_jobs)
    binning = Binning.of(check_parameters({"max_bin": max_bin, "random_state": random_state}))
    declared = dict(zip(DECLARING, map(copy, (categories, texts, embeddings)), strict=True))
    return Reading(declared=declared, binning=binning)


def _own_copy(given: Any) -> Any:
    return copy(on_host(given))


def _list_given(arguments: RawSet | RawQueries) -> list[str]:
    return [each.name for each in fields(arguments) if getattr(arguments, each.name) is not None]


def _read_rows(given: Any, n_rows: int) -> np.ndarray:
    """Row numbers from 0, in the order given."""
    if isinstance(given, slice):
        return np.arange(*given.indices(n_rows))
    rows = np.asarray(on_host(given))
    if rows.dtype == bool and rows.shape == (n_rows,):
        return np.flatnonzero(rows)
    if rows.ndim != 1 or (len(rows) and rows.dtype.kind not in "iu"):
        raise ValueError(
            f"rows must be a list of row numbers, or a boolean for each of the {n_rows:,} rows, "
            f"but has the type {rows.dtype} and the shape {rows.shape}."
        )
    if len(outside := rows[(rows < 0) | (rows >= n_rows)]):
        raise ValueError(f"rows holds {outside[0]}, but the rows go from 0 to {n_rows - 1}.")
    rows = rows.astype(np.intp)
    if len(repeated := np.flatnonzero(np.bincount(rows) > 1)):
        raise ValueError(
            f"rows holds {repeated[0]} more than once. To count a row twice, use sample_weight."
        )
    return rows
