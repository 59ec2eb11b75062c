"""What a script sees during a fit: printed scores, and calls of its callbacks."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

from tritonboost.callback import TrainingState
from tritonboost.compat.catboost.parameters import read_params
from tritonboost.compat.catboost.plan import Plan
from tritonboost.parameters import check, integers

_LOGGING = {"verbose", "silent", "logging_level"}


def override(params: Mapping[str, Any], **arguments: Any) -> dict[str, Any]:
    """`params`, with those `arguments` that are set. One way to ask for logs replaces all."""
    given = read_params(arguments)
    replaced = _LOGGING if given.keys() & _LOGGING else ()
    return {name: value for name, value in params.items() if name not in replaced} | given


def writer_to(log: Any) -> Callable[[str], object]:
    """What writes a line to `log_cout`, which is a file, a function or None."""
    return print if log is None else lambda line: getattr(log, "write", log)(line + "\n")


def read_period(params: Mapping[str, Any]) -> int | None:
    """Every how many rounds scores are printed: 0 for never, and None if nothing says."""
    if "verbose" in params:
        period = check("verbose", int(params["verbose"]), integers(0))
        return period and max(period, params.get("metric_period", 1))
    if "silent" in params:
        return 0 if params["silent"] else params.get("metric_period", 1)
    if "logging_level" in params:
        level = check(
            "logging_level", params["logging_level"], ("Silent", "Verbose", "Info", "Debug")
        )
        return 0 if level == "Silent" else params.get("metric_period", 1)
    return params.get("metric_period")


def warn_of_plot(plot: Any, plot_file: Any) -> None:
    """A script goes on without CatBoost's live chart, which changes no result."""
    if plot or plot_file:
        warnings.warn(
            "TritonBoost draws no chart of a fit. Plot the scores afterwards.", stacklevel=3
        )


def list_hooks(
    plan: Plan, period: int | None, callbacks: Sequence[Any], log: Any
) -> list[Callable[[TrainingState], bool | None]]:
    """Our callbacks: one that prints to the file or function `log`, and one for the script's."""

    def count_rounds(state: TrainingState) -> int:
        return len(state.evals_result["validation_0"][plan.metrics[0].name])

    def report(state: TrainingState) -> None:
        index, name = count_rounds(state) - 1, plan.metrics[0].name
        if period and (index % period == 0 or index == plan.params["iterations"] - 1):
            scores = plan.name_scores(state.evals_result)
            titles = ["learn", "test", *(f"test{each}" for each in range(1, len(scores)))]
            listed = zip(titles, scores.values(), strict=False)
            parts = [f"{title}: {own[name][-1]:.7f}" for title, own in listed if name in own]
            writer_to(log)("\t".join([f"{index}:", *parts]))

    def call(state: TrainingState) -> bool:
        metrics = plan.name_scores(state.evals_result)
        info = SimpleNamespace(iteration=count_rounds(state), metrics=metrics)
        verdicts = [each.after_iteration(info) for each in callbacks]
        return not all(verdicts)  # CatBoost's callbacks return true to go on

    return [*([report] if period else []), *([call] if callbacks else [])]
