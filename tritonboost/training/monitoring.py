"""What watches a run and may end it: early stopping, callbacks and the display of progress."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

from tritonboost.backends.base import Backend
from tritonboost.callback import Checkpoint, EarlyStopping, TrainingState
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.model import Model
from tritonboost.training.evaluation import Scoreboard, Scores
from tritonboost.training.history import History, TreeRing
from tritonboost.training.progress import Progress
from tritonboost.training.resuming import replay_margins
from tritonboost.training.run import Run
from tritonboost.training.single import SingleTrainer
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
    # Whether all runs take their rounds in turns, so that a hook can judge them together. They
    # then all hold their memory at once.
    in_step: bool = False


class Result(NamedTuple):
    """What a run leaves."""

    ensemble: Ensemble
    scores: Scores


class Monitor:
    """Watches one run while it trains, and knows how many rounds it has left."""

    def __init__(self, run: RunState, wishes: Monitoring) -> None:
        self.run, self._wishes = run, wishes
        self.n_left = run.run.parameters.n_estimators
        # How many rounds the run will take whatever happens in them. 0 once it is over.
        self.n_allowed = 0
        self._stopper = wishes.stopping and Stopper(wishes.stopping, run.board)

    def resume(self, trainer: SingleTrainer) -> None:
        """Take the rounds of the run's `start` as the beginning of this very fit."""
        run = self.run.run
        if self._wishes.rounds_are_total and run.start.n_rounds <= self.n_left:
            self.n_left -= run.start.n_rounds
        if stopper := self._stopper:
            sets = {each.metadata.name: each for each in run.evaluation_sets}
            margins = replay_margins(sets[stopper.data_name], run.start, trainer.backend)
            stopper.recall(trainer.rescore(stopper.data_name, stopper.metric_name, margins))

    def __enter__(self) -> Self:
        self._state = self._describe()
        call_all(self._wishes.before_training, self._state)
        self._allow_rounds()
        self._progress = Progress(self.n_left, self._wishes.verbose, self.run.board.scores)
        return self

    def __exit__(self, *error: object) -> None:
        self._progress.close()

    def end_rounds(self, count: int) -> None:
        """Take up so many finished rounds, or as many as come before the run's end."""
        while taken := min(count, self.n_allowed):
            count -= taken
            self.n_left -= taken
            self.run.accept(taken)
            self._progress.advance(taken)
            self._state = self._describe()
            if call_all(self._wishes.after_round, self._state):
                self.n_left = 0
            self._allow_rounds()

    def conclude(self) -> Result:
        """The finished model, with its best round, and its scores."""
        call_all(self._wishes.after_training, self._state)
        ensemble = self.run.ensemble()
        ensemble = self._stopper.mark_best(ensemble) if self._stopper else ensemble
        for checkpoint in self._wishes.checkpoints:
            Model(ensemble).save(checkpoint.path)
        return Result(ensemble, self.run.board.scores)

    def _allow_rounds(self) -> None:
        sees_each = self._wishes.before_round or self._wishes.after_round
        count = min(self.n_left, 1) if sees_each else self.n_left
        count = min(count, self._stopper.rounds_left()) if self._stopper else count
        if not count or call_all(self._wishes.before_round, self._state):
            count = self.n_left = 0
        self.n_allowed = count

    def _describe(self) -> TrainingState:
        history = self.run.history
        fetch = partial(_fetch_model, self.run.ring, history, history.n_rounds)
        return TrainingState(history.n_rounds - 1, self.run.board.scores, fetch)


def check_monitoring(run: Run, wishes: Monitoring, backend: Backend) -> None:
    """Raise now if the run's metrics or its rule for stopping would be refused when it starts."""
    board = Scoreboard(run, backend)
    if wishes.stopping:
        Stopper(wishes.stopping, board)


def call_all(hooks: Sequence[Hook], state: TrainingState) -> bool:
    """Whether any hook returns true. All are called, so that each sees every round."""
    verdicts = [hook(state) for hook in hooks]
    return any(verdicts)


def _fetch_model(ring: TreeRing, history: History, n_rounds: int) -> Model:
    ring.fetch()
    return Model(history.ensemble(n_rounds))
