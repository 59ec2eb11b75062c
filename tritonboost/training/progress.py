"""What a fit shows while it runs."""

import sys

from tritonboost.training.evaluation import Scores

_QUIET_SECONDS = 2  # shorter fits show no bar


class Progress:
    """Shows a fit's progress.

    With `verbose` None that is a bar in a terminal or notebook, and with n the scores every n
    rounds.
    """

    def __init__(self, n_rounds: int, verbose: int | None, scores: Scores) -> None:
        self._period = verbose or 0
        self._scores, self._n_done, self._bar = scores, 0, None
        is_watched = (sys.stderr is not None and sys.stderr.isatty()) or "ipykernel" in sys.modules
        if (verbose is None and is_watched) or (verbose and not scores):
            from tqdm.auto import tqdm

            self._bar = tqdm(total=n_rounds, unit="round", delay=_QUIET_SECONDS, leave=False)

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
