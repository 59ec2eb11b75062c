"""The commands and their flags. Every release must keep these working."""

from argparse import Action, ArgumentParser, ArgumentTypeError
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NoReturn

import tritonboost
from tritonboost.cli.parameter_flags import add_parameter_flags, split_names
from tritonboost.model.formats import READERS, WRITERS

_DATA = "a CSV, TSV, Parquet or SVMlight file, which may be compressed; or a folder of Parquet"
_OF_METRICS = (
    "eval_metric", "quantile_alpha", "huber_slope", "tweedie_variance_power", "query_softmax_beta",
    "query_softmax_lambda",
)  # fmt: skip


class UsageError(Exception):
    """The flags are wrong, whatever the files hold."""


class _Parser(ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation in a script would break once a later flag began the same way.
        super().__init__(**settings, allow_abbrev=False)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Refuse unknown flags here, since only a command's own parser can name the nearest."""
        arguments, unknown = super().parse_known_args(args, namespace)
        if unknown:
            flag = unknown[0].partition("=")[0]
            nearest = get_close_matches(flag, self._option_string_actions, n=1)
            advice = f"; the nearest flag is {nearest[0]}" if nearest else ""
            self.error(f"unknown argument {flag!r}{advice}")
        return arguments, unknown

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See `{self.prog} --help`.")


class _OneColumn(Action):
    """If the last of two targets won, the other would silently become a feature."""

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: Any = None) -> None:
        if getattr(namespace, self.dest) not in (None, value):
            parser.error(f"{flag} takes one column. For several targets, use Python")
        setattr(namespace, self.dest, value)


def build_parser() -> ArgumentParser:
    """The parser of all commands. It raises `UsageError` for wrong flags."""
    parser = _Parser(prog="tritonboost", description="Gradient-boosted trees on the GPU or CPU.")
    parser.add_argument(
        "--version", action="version", version=f"tritonboost {tritonboost.__version__}"
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, add_flags, purpose in [
        ("fit", _add_fit, "train a model on a file"),
        ("predict", _add_predict, "predict for the rows of a file"),
        ("evaluate", _add_evaluate, "score a model on a file that has targets"),
        ("convert", _add_convert, "import or export another library's model"),
        ("info", _add_info, "describe a model, or the GPUs and versions found"),
    ]:
        add_flags(commands.add_parser(name, help=purpose, description=purpose))
    return parser


def _add_fit(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s DATA --target COLUMN --model FILE [options]"
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help=_DATA)
    add(
        "--target", action=_OneColumn, metavar="COLUMN",
        help="what to predict; an SVMlight file has its own",
    )  # fmt: skip
    add("--model", type=Path, required=True, metavar="FILE", help="where to save the model")
    add(
        "--task", choices=("regression", "classification", "ranking"),
        help="by default ranking if there are queries, classification if the target is text or "
        "two whole numbers, and else regression",
    )  # fmt: skip
    add("--valid", type=Path, metavar="DATA", help="rows to score, and to stop early on")
    add("--qid", metavar="COLUMN", help="each row's query, for ranking")
    add("--weight", metavar="COLUMN", help="each row's weight")
    add(
        "--ignore", type=split_names, action="extend", default=[], metavar="COLUMN,...",
        help="columns to leave out",
    )  # fmt: skip
    add("--pos-label", metavar="CLASS", help="which of two classes is the positive one")
    add("--class-weight", metavar="JSON", help="balanced, or like '{\"fraud\": 20}'")
    _add_notation(parser)
    add_parameter_flags(parser)


def _add_predict(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help=_DATA)
    add("--model", type=Path, required=True, metavar="FILE", help="from fit or convert")
    add(
        "--output-file", type=Path, metavar="FILE",
        help="CSV, or by its name .tsv or .parquet, and compressed by a further .gz, .bz2, .xz, "
        ".zst or .zip; by default CSV is printed",
    )  # fmt: skip
    add(
        "--output", choices=("class", "probability", "value", "raw", "shap"),
        help="by default a classifier's class, and else the value",
    )  # fmt: skip
    add(
        "--id", type=split_names, action="extend", default=[], metavar="COLUMN,...",
        help="columns to copy to the output, before the predictions",
    )  # fmt: skip
    _add_notation(parser)
    _add_machine(parser)


def _add_evaluate(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help=_DATA)
    add("--model", type=Path, required=True, metavar="FILE", help="from fit or convert")
    add(
        "--target", action=_OneColumn, metavar="COLUMN",
        help="the true values; an SVMlight file has its own",
    )  # fmt: skip
    add("--qid", metavar="COLUMN", help="each row's query, for ranking")
    add("--weight", metavar="COLUMN", help="each row's weight")
    add("--pos-label", metavar="CLASS", help="which of two classes is the positive one")
    _add_notation(parser)
    _add_machine(parser)
    add_parameter_flags(parser, _OF_METRICS)


def _add_machine(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--device", default="cpu", help="cpu (the default), auto, cuda or like cuda:1")
    add("--n-jobs", type=int, metavar="N", help="threads on the CPU; -1 for all cores")


def _add_convert(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, metavar="SOURCE", help="the model to read")
    add("destination", type=Path, metavar="DESTINATION", help="the file to write")
    add("--from", dest="source_format", choices=READERS, help="by default tritonboost")
    add("--to", dest="destination_format", choices=WRITERS, help="by default tritonboost")


def _add_info(parser: ArgumentParser) -> None:
    parser.add_argument(
        "model", type=Path, nargs="?", metavar="MODEL", help="without one, describe this machine"
    )


def _add_notation(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--decimal", choices=(".", ","), metavar="MARK",
        help="the decimal mark in CSV and TSV files: . (the default) or ,",
    )  # fmt: skip
    parser.add_argument(
        "--date-order", choices=("dmy", "mdy"),
        help="how to read dates such as 01/02/2024, where their column does not show it",
    )  # fmt: skip
    parser.add_argument(
        "--encoding", type=_check_encoding, metavar="NAME",
        help="of text files, such as windows-1250 or shift-jis, where their bytes do not show it",
    )  # fmt: skip


def _check_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ArgumentTypeError(f"{name!r} is no known encoding of text") from None
    return name
