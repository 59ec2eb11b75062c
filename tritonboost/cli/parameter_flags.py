"""A flag for each of the estimators' parameters, derived from their signature."""

import csv
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from typing import Any, get_args, get_type_hints

from tritonboost.data.columns import DECLARING
from tritonboost.estimators import TritonBoostRegressor

# Python objects, and what concerns only a fitted estimator: a command leaves just a model file.
_WITHOUT_FLAG = ("callbacks", "process_group", "importance_type", "ops")
_BY_CLASS = ("class_weight", "pos_label")  # these need the target, and are in class_flags.py
_EXAMPLES = {
    "monotone_constraints": '{"area": 1, "age": -1}',
    "interaction_constraints": '[["area", "rooms"], ["age"]]',
}


def add_parameter_flags(parser: ArgumentParser, names: Sequence[str] | None = None) -> None:
    """Add a flag for these parameters, by default all that can be written on a command line."""
    group = parser.add_argument_group(
        "parameters", "The estimators' parameters, with the same meanings and defaults."
    )
    for name, annotation in _annotations().items():
        if names is None or name in names:
            group.add_argument(spell_flag(name), default=SUPPRESS, **_syntax(name, annotation))


def given_parameters(arguments: Namespace) -> dict[str, Any]:
    """The parameters whose flags were given. The estimator chooses the others."""
    return {name: getattr(arguments, name) for name in _annotations() if name in arguments}


def spell_flag(name: str) -> str:
    """A parameter's flag: `max_depth` becomes `--max-depth`."""
    return "--" + name.replace("_", "-")


def split_names(text: str) -> list[str]:
    """Split a list of names as a row of CSV, so a name with a comma goes in double quotes."""
    return [name for row in csv.reader(text.splitlines()) for name in row if name]


def _split_numbers(text: str) -> float | list[float]:
    try:
        return [float(each) for each in text.split(",")] if "," in text else float(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not numbers with commas between them") from None


def _annotations() -> dict[str, Any]:
    hints = get_type_hints(TritonBoostRegressor.__init__)
    others = ("return", *_WITHOUT_FLAG, *_BY_CLASS)
    return {name: hint for name, hint in hints.items() if name not in others}


def _syntax(name: str, annotation: Any) -> dict[str, Any]:
    types = get_args(annotation) or (annotation,)
    if name in DECLARING or name == "eval_metric":
        each = "COLUMN" if name in DECLARING else "NAME"
        return {"type": split_names, "action": "extend", "metavar": f"{each},..."}
    if name in _EXAMPLES:
        return {"metavar": "JSON", "help": f"like '{_EXAMPLES[name]}'"}
    if name == "verbose":
        return {"type": int, "metavar": "N", "help": "print scores every N rounds; 0 hides the bar"}
    if Sequence[float] in types:
        return {"type": _split_numbers, "metavar": "X,..."}
    if float in types:
        return {"type": float, "metavar": "X"}
    if int in types or name == "random_state":
        return {"type": int, "metavar": "N"}
    return {"metavar": "NAME"}
