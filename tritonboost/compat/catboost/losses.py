"""CatBoost's loss strings, such as "Quantile:alpha=0.9", as our objectives and their settings."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tritonboost.compat.refusals import not_offered
from tritonboost.data.foreign import on_host


class Description(NamedTuple):
    """A loss or a metric as CatBoost writes it: `Name:option=value;option=value`."""

    name: str
    options: dict[str, str]

    @staticmethod
    def parse(text: str) -> "Description":
        """Split a string into its name and its options."""
        name, _, listed = text.partition(":")
        pairs = [each.partition("=") for each in listed.split(";") if each]
        if not all(key and value for key, _, value in pairs):
            raise ValueError(f"{text!r} must have the form 'Name:option=value;option=value'.")
        return Description(name, {key: value for key, _, value in pairs})

    def __str__(self) -> str:
        listed = ";".join(f"{key}={value}" for key, value in self.options.items())
        return f"{self.name}:{listed}" if listed else self.name

    def refuse_other_options(self, known: Collection[str]) -> None:
        """Raise for an option that is not `known`."""
        for option in self.options:
            if option not in known:
                raise not_offered(f"the option {option!r} of {self.name}")

    def numbers(self, option: str, default: float | None = None) -> list[float]:
        """An option's numbers, which commas separate. Without a `default` it is required."""
        if option not in self.options and default is not None:
            return [default]
        try:
            return [float(each) for each in self.options[option].split(",")]
        except (KeyError, ValueError):
            raise ValueError(
                f"{self.name} needs a number, as in '{self.name}:{option}=1'."
            ) from None


class _Known(NamedTuple):
    objective: str
    kind: str  # "regression", "classes", "probabilities" (y holds them) or "ranking"
    # For each option, our parameter and CatBoost's default, which is None if it has none.
    options: tuple[tuple[str, str, float | None], ...] = ()


_QUANTILE = _Known("quantile", "regression", (("alpha", "quantile_alpha", 0.5),))
_LOSSES = {
    "RMSE": _Known("squared_error", "regression"),
    "MultiRMSE": _Known("squared_error", "regression"),
    "MAE": _Known("absolute_error", "regression"),
    "Quantile": _QUANTILE,
    "MultiQuantile": _QUANTILE,
    "Huber": _Known("huber", "regression", (("delta", "huber_slope", None),)),
    "Poisson": _Known("poisson", "regression"),
    "Tweedie": _Known(
        "tweedie", "regression", (("variance_power", "tweedie_variance_power", None),)
    ),
    "Logloss": _Known("logloss", "classes"),
    "MultiClass": _Known("softmax", "classes"),
    "CrossEntropy": _Known("logloss", "probabilities"),
    "MultiLogloss": _Known("logloss", "probabilities"),
    "MultiCrossEntropy": _Known("logloss", "probabilities"),
    "QueryRMSE": _Known("query_rmse", "ranking"),
    "QuerySoftMax": _Known(
        "query_softmax", "ranking",
        (("beta", "query_softmax_beta", 1.0), ("lambda", "query_softmax_lambda", 0.01)),
    ),
    "PairLogit": _Known("pair_logit", "ranking"),
    "YetiRank": _Known("yetirank", "ranking"),
    "LambdaMart": _Known("lambdamart", "ranking"),
}  # fmt: skip


@dataclass(frozen=True)
class Loss:
    """A `loss_function`, with what our estimators need for it."""

    description: Description
    objective: Any  # our name for it, or a function
    kind: str
    settings: dict[str, Any] = field(default_factory=dict)  # our parameters

    @property
    def name(self) -> str:
        """CatBoost's name, without the options."""
        return self.description.name


def read_loss(given: Any, classify: bool) -> Loss:
    """`given` is a string, or an object with `calc_ders_range`. `classify` matters only then."""
    if not isinstance(given, str):
        if not hasattr(given, "calc_ders_range"):
            raise not_offered(f"the loss_function {given!r}", "An object needs calc_ders_range.")
        description = Description("PythonUserDefinedPerObject", {})
        return Loss(description, _UserLoss(given), "classes" if classify else "regression")
    description = Description.parse(given)
    if (known := _LOSSES.get(description.name)) is None:
        raise not_offered(f"the loss {description.name!r}", f"It has {', '.join(_LOSSES)}.")
    description.refuse_other_options([option for option, _, _ in known.options])
    settings = {}
    for option, ours, default in known.options:
        values = description.numbers(option, default)
        settings[ours] = values if len(values) > 1 else values[0]
    return Loss(description, known.objective, known.kind, settings)


def name_loss(objective: str) -> str | None:
    """CatBoost's name for a model's objective, which an imported model has already."""
    names = (name for name, known in _LOSSES.items() if objective in (name, known.objective))
    return next(names, None)


class _UserLoss:
    """Our `objective` function for CatBoost's object, whose derivatives have the other sign."""

    def __init__(self, loss: Any) -> None:
        self._loss = loss

    def __call__(self, y: Any, raw: Any, sample_weight: Any = None) -> tuple[Any, Any]:
        given = (
            None if each is None else on_host(each).astype(float)
            for each in (raw, y, sample_weight)
        )
        gradient, hessian = -np.array(self._loss.calc_ders_range(*given), float).T
        return gradient, hessian
