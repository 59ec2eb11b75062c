"""What a fit shows while it runs."""

import sys
from collections.abc import Callable
from typing import Any

from tritonboost.training.evaluation import Scores

_QUIET_SECONDS = 2  # shorter fits show no bar


def open_bar(total: float, unit: str, verbose: int | None) -> Any:
    """A tqdm bar, or None. Unless `verbose` decides, terminals and notebooks get one."""
    is_watched = (sys.stderr is not None and sys.stderr.isatty()) or "ipykernel" in sys.modules
    if not (is_watched if verbose is None else verbose):
        return None
    from tqdm.auto import tqdm

    return tqdm(total=total, unit=unit, delay=_QUIET_SECONDS, leave=False)


def count_fits(bar: Any, n_fits: int, n_rounds: int) -> Callable[[int], None]:
    """Advance a bar of fits, or None, by their rounds, since stacked fits all end at once."""
    first, n_done = 0 if bar is None else bar.n, 0

    def advance(count: int) -> None:
        nonlocal n_done
        n_done += count
        if bar is not None:
            bar.update(first + n_fits * n_done // n_rounds - bar.n)

    return advance


class Progress:
    """Shows a fit's progress.

    With `verbose` None that is a bar in a terminal or notebook, and with n the scores every n
    rounds.
    """

    def __init__(self, n_rounds: int, verbose: int | None, scores: Scores) -> None:
        self._period = verbose or 0
        self._scores, self._n_done = scores, 0
        self._bar = None if verbose and scores else open_bar(n_rounds, "round", verbose)

    def advance(self, n_rounds: int) -> None:
        """Show that so many more rounds are done and scored."""
        for index in range(self._n_done, self._n_done + n_rounds):
            if self._period and index % self._period == 0:
                self._print(index)
        self._n_done += n_rounds
        if self._bar is not None:
            self._bar.set_postfix_str(" ".join(self._describe(-1)[-1:]), refresh=False)
            self._bar.update(n_rounds)

    def close(self) -> None:
        """Remove the bar, and print the last round's scores if they were not due."""
        if self._bar is not None:
            self._bar.close()
        if self._period and self._n_done and (self._n_done - 1) % self._period:
            self._print(self._n_done - 1)

    def _print(self, index: int) -> None:
        if self._scores:
            print(f"[{index}]", *self._describe(index), sep="\t", flush=True)

    def _describe(self, index: int) -> list[str]:
        return [
            f"{name}-{metric}:{values[index]:.6g}"
            for name, metrics in self._scores.items()
            for metric, values in metrics.items()
        ]
