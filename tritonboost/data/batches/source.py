"""The user's batches: the checks of each, and passes over them that must all agree."""

from bisect import bisect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from itertools import count
from threading import RLock
from typing import Any, NamedTuple, NoReturn, TypeVar

import narwhals as nw
import numpy as np

from tritonboost.data.batches.checksums import checksum
from tritonboost.data.foreign import on_host
from tritonboost.data.objects import as_array
from tritonboost.data.parts import Vectors, read_part
from tritonboost.data.queries import RawQueries
from tritonboost.data.raw import RawSet
from tritonboost.data.table import find_names
from tritonboost.data.vectors import name_targets

Part = Any  # some rows of one batch's X: a NumPy matrix or a frame
RowNumbers = range | np.ndarray
Result = TypeVar("Result")

NAME = "the Dataset"  # in messages
_OF_ROWS = "X", "y", "sample_weight", "base_margin"
_OF_QUERIES = tuple(each.name for each in fields(RawQueries))
_END = object()


class Batch(NamedTuple):
    """A checked batch. Its memory is the user's, who may fill it anew for the next one."""

    X: Part
    vectors: Vectors  # empty if it has no rows

    def sign(self) -> tuple[int, int]:
        """Its number of rows, and a checksum of all that it holds."""
        return len(self.X), checksum(self.X, self.vectors.values()) if len(self.X) else 0


class BatchSource:
    """Calls `make_batches` for each pass. It holds one batch at a time, and has one pass open."""

    def __init__(self, make_batches: Callable[[], Any]) -> None:
        if not callable(make_batches):
            raise TypeError(
                "make_batches must be a function that returns the batches, since they are read "
                f"several times, not a {type(make_batches).__name__}."
            )
        self._make_batches, self._lock = make_batches, RLock()
        self.example: Any = None  # an X without rows, which shows the columns
        self._target_names: list[str] = []  # the first that a batch gave
        self.bounds = [0]  # each batch's first row, and then the number of rows
        self._signatures: list[tuple[int, int]] = []
        self._close()

    def read_first(self, use: Callable[[Batch], object]) -> None:
        """The first pass, which later ones must repeat. `use` gets each batch that has rows."""
        items = self._start()
        for index in count():
            if (item := next(items, _END)) is _END:
                return
            with _in_batch(index):
                batch = self._check(item)
                if len(batch.X):
                    use(batch)
                self._signatures.append(batch.sign())
            self.bounds.append(self.bounds[-1] + len(batch.X))
            del item, batch  # before the next is made

    def map(self, use: Callable[[Part], Result], rows: RowNumbers, ends: bool) -> list[Result]:
        """Call `use` with each batch's share of the rising `rows`. It must copy what it keeps.

        The open pass goes on if it has not got beyond them. With `ends`, it is closed afterwards.
        """
        results = []
        with self._lock:
            try:
                for index, own in split_rows(rows, self.bounds):
                    self._seek(index)
                    with _in_batch(index):
                        results.append(use(index_part(self._X, own)))
                if ends and len(rows) and self.bounds[self._index + 1] == self.bounds[-1]:
                    self._seek(len(self._signatures))  # no batch may follow
            except BaseException:
                self._close()
                raise
            if ends:
                self._close()
        return results

    def __reduce__(self) -> NoReturn:
        raise TypeError("A table of batches cannot be pickled. Make it anew from the batches.")

    def _start(self) -> Iterator[Any]:
        batches = self._make_batches()
        try:
            return iter(batches)
        except TypeError:
            raise TypeError(
                f"make_batches must return an iterable of batches, not {type(batches).__name__}."
            ) from None

    def _close(self) -> None:
        self._items: Iterator[Any] | None = None
        self._index = -1
        self._X: Part = None  # of batch number `_index`

    def _seek(self, index: int) -> None:
        if self._items is None or index < self._index:
            self._close()
            self._items = self._start()
        while self._index < index:
            self._X, self._index = None, self._index + 1
            self._X = self._check_again(next(self._items, _END), self._index)

    def _check_again(self, item: Any, index: int) -> Part:
        n_batches = len(self._signatures)
        if (item is _END) != (index == n_batches):
            _refuse_change(f"{index if item is _END else 'more'} batches, not {n_batches:,}")
        if item is _END:
            return None
        with _in_batch(index):
            batch = self._check(item)
            (n_rows, _) = signature = batch.sign()
        if n_rows != (n_before := self._signatures[index][0]):
            _refuse_change(f"{n_rows:,} rows in batch {index}, not {n_before:,}")
        if signature != self._signatures[index]:
            _refuse_change(f"other values in batch {index}")
        return batch.X

    def _check(self, item: Any) -> Batch:
        raw = _as_set(item)
        X = _open(raw.X)
        if not self.bounds[-1]:
            self.example = index_part(X, np.arange(0))
        if not len(X):
            return Batch(X, {})
        raw = replace(raw, y=self._match_targets(raw.y))
        return Batch(_match(X, self.example), read_part(raw, NAME, X.shape, "batch"))

    def _match_targets(self, y: Any) -> Any:
        names = name_targets(y)
        wanted = self._target_names = self._target_names or names
        if not names or names == wanted:
            return y
        if sorted(names) != sorted(wanted):
            raise ValueError(f"y has the columns {names}, but in an earlier batch {wanted}.")
        return index_part(y, np.s_[:, list(map(names.index, wanted))])


def index_part(X: Part, index: Any) -> Part:
    """`X[index]` as NumPy means it, by position, also for a frame."""
    return X[index] if isinstance(X, np.ndarray) else nw.from_native(X)[index].to_native()


def split_rows(rows: RowNumbers, bounds: Sequence[int]) -> Iterator[tuple[int, slice | np.ndarray]]:
    """Each part that has some of the rising `rows`, with their places in it.

    Part k holds the rows from `bounds[k]` up to `bounds[k + 1]`.
    """
    if not len(rows):
        return
    for index in range(bisect(bounds, rows[0]) - 1, bisect(bounds, rows[-1])):
        start, stop = bounds[index : index + 2]
        if isinstance(rows, range):
            if start < stop:
                yield index, slice(max(rows.start, start) - start, min(rows.stop, stop) - start)
        elif len(own := rows[slice(*np.searchsorted(rows, [start, stop]))]):
            yield index, own - start


@contextmanager
def _in_batch(index: int) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        error.args = (f"In batch {index}: {error}",)
        raise


def _refuse_change(found: str) -> NoReturn:
    raise ValueError(
        f"make_batches was called again, and gave {found}. Each call must start anew, and yield "
        "the same rows in the same batches: seed any shuffling, and sort lists of files."
    )


def _as_set(item: Any) -> RawSet:
    if isinstance(item, tuple | list) and len(item) in (2, 3):
        item = dict(zip(_OF_ROWS, item, strict=False))
    if not isinstance(item, Mapping) or "X" not in item:
        raise TypeError(
            "A batch must be (X, y), (X, y, sample_weight) or a dictionary with the key 'X', not "
            f"this {type(item).__name__}."
        )
    if unknown := [key for key in item if key not in _OF_ROWS + _OF_QUERIES]:
        raise ValueError(f"A batch has no {unknown[0]!r}. Its keys are {_OF_ROWS + _OF_QUERIES}.")
    X, y, weights, margins = map(item.get, _OF_ROWS)
    return RawSet(X, y, weights, margins, RawQueries(*map(item.get, _OF_QUERIES)))


def _open(X: Any) -> Part:
    if hasattr(X, "toarray"):
        raise TypeError(
            "X is sparse, and batches must be dense. Join sparse matrices with scipy.sparse.vstack."
        )
    if type(X).__name__ == "RecordBatch":  # it would pass for an array, and lose its names
        import pyarrow

        X = pyarrow.table(X)
    if find_names(X := on_host(X)) is not None:
        return nw.to_native(X, pass_through=True)
    return X if isinstance(X, np.ma.MaskedArray) else np.asarray(as_array(X))


def _match(X: Part, example: Any) -> Part:
    """X with its columns in the order of the `example`'s."""
    names, wanted = find_names(X), find_names(example)
    if names is None or wanted is None:
        found, first = _describe(X), _describe(example)
        if found != first:
            raise ValueError(f"X is {found}, but in the first batch {first}.")
    elif names != wanted:
        differences = {"missing": {*wanted} - {*names}, "extra": {*names} - {*wanted}}
        if listed := "; ".join(f"{kind} {sorted(own)}" for kind, own in differences.items() if own):
            raise ValueError(f"X's columns are not those of the first batch: {listed}.")
        place = {name: index for index, name in enumerate(names)}
        return index_part(X, np.s_[:, [place[name] for name in wanted]])
    return X


def _describe(X: Any) -> str:
    return f"{'an array' if isinstance(X, np.ndarray) else 'a frame'} of {X.shape[1]} columns"
