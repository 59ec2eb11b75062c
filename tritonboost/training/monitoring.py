"""What watches a run and may end it: early stopping, callbacks and the display of progress."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from tritonboost.backends.base import Backend
from tritonboost.callback import Checkpoint, EarlyStopping, TrainingState
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.model import Model
from tritonboost.training.evaluation import MOST_WAITING_ROUNDS, Scores
from tritonboost.training.history import History
from tritonboost.training.progress import Progress
from tritonboost.training.resuming import replay_margins
from tritonboost.training.stopping import Stopper
from tritonboost.training.trainer import RunState

Hook = Callable[[TrainingState], object]


@dataclass(frozen=True)
class Monitoring:
    """The user's wishes for watching a run. A round's hook that returns true ends the run."""

    stopping: EarlyStopping | None = None
    before_training: Sequence[Hook] = ()
    before_round: Sequence[Hook] = ()
    after_round: Sequence[Hook] = ()
    after_training: Sequence[Hook] = ()
    checkpoints: Sequence[Checkpoint] = ()  # which also get the finished model
    verbose: int | None = 0
    # Whether a run that resumes counts the rounds that it already has, as with unset n_estimators.
    rounds_are_total: bool = False


class Result(NamedTuple):
    """What a run leaves."""

    ensemble: Ensemble
    scores: Scores


class Monitor:
    """Watches one run while it trains, and knows how many rounds it has left."""

    def __init__(self, run: RunState, wishes: Monitoring, resumes: bool, backend: Backend) -> None:
        """With `resumes`, the rounds of the run's `start` are the beginning of this very fit."""
        self.run, self._wishes = run, wishes
        start, evaluation = run.prepared.run.start, run.evaluation
        self._n_left = run.prepared.run.parameters.n_estimators
        if resumes and wishes.rounds_are_total and start.n_rounds <= self._n_left:
            self._n_left -= start.n_rounds
        self._stopper = stopper = wishes.stopping and Stopper(wishes.stopping, evaluation)
        if stopper and resumes:
            sets = {each.metadata.name: each for each in run.prepared.run.evaluation_sets}
            margins = replay_margins(sets[stopper.data_name], start, backend)
            stopper.recall(evaluation.rescore(stopper.data_name, stopper.metric_name, margins))
        sees_each = wishes.before_round or wishes.after_round or evaluation.needs_every_round
        self._longest = 1 if sees_each else MOST_WAITING_ROUNDS
        self._state = self._describe()
        call_all(wishes.before_training, self._state)
        self._progress = Progress(self._n_left, wishes.verbose, evaluation.scores)

    def allow_rounds(self) -> int:
        """How many rounds may be issued before the host must look again. 0 if the run is over."""
        count = min(self._n_left, self._longest)
        count = min(count, self._stopper.rounds_left()) if self._stopper else count
        if count and call_all(self._wishes.before_round, self._state):
            count = self._n_left = 0
        return count

    def end_rounds(self, count: int) -> None:
        """Take note of so many rounds, which are done and scored."""
        self._n_left -= count
        self._progress.advance(count)
        self._state = self._describe()
        if call_all(self._wishes.after_round, self._state):
            self._n_left = 0

    def close(self) -> None:
        """Release the display and the trees' device memory, however the run has ended."""
        try:
            self.run.history.close()
        finally:
            self._progress.close()

    def conclude(self) -> Result:
        """The finished model, with its best round, and its scores."""
        call_all(self._wishes.after_training, self._state)
        ensemble = self.run.history.ensemble(self.run.history.n_rounds)
        ensemble = self._stopper.mark_best(ensemble) if self._stopper else ensemble
        for checkpoint in self._wishes.checkpoints:
            Model(ensemble).save(checkpoint.path)
        return Result(ensemble, self.run.evaluation.scores)

    def _describe(self) -> TrainingState:
        history = self.run.history
        fetch = partial(_fetch_model, history, history.n_rounds)
        return TrainingState(history.n_rounds - 1, self.run.evaluation.scores, fetch)


def call_all(hooks: Sequence[Hook], state: TrainingState) -> bool:
    """Whether any hook returns true. All are called, so that each sees every round."""
    verdicts = [hook(state) for hook in hooks]
    return any(verdicts)


def _fetch_model(history: History, n_rounds: int) -> Model:
    return Model(history.ensemble(n_rounds))
