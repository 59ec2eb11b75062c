"""Runs a command, and turns whatever goes wrong into one line."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from tritonboost.cli.arguments import UsageError, build_parser

_EXTRAS = {"pyarrow": "cli", "chardet": "cli", "onnx": "onnx"}  # by the module that each installs


def main(words: Sequence[str] | None = None) -> int:
    """Run the command in `words`, by default the process's arguments. Returns the exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _report(f"warning: {message}")
            arguments = build_parser().parse_args(words)
            # Only now, so that the commands that read no table work without the reader.
            import_module(f"tritonboost.cli.{arguments.command}").run(arguments)
            sys.stdout.flush()
    except UsageError as error:
        _report(f"error: {error}")
        return 2
    except KeyboardInterrupt:
        _report("interrupted")
        return 130
    except BrokenPipeError:
        # `head` has seen enough. Python flushes once more as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, TypeError, OSError, RuntimeError, MemoryError, ImportError) as error:
        _report(f"error: {_describe(error)}")
        return 1
    return 0


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, ModuleNotFoundError):
        module = (error.name or "").partition(".")[0]
        if module in _EXTRAS:
            return f"This needs {module}. Run: pip install 'tritonboost[{_EXTRAS[module]}]'"
    return str(error) or type(error).__name__


def _report(message: str) -> None:
    print("tritonboost:", *message.splitlines(), file=sys.stderr)
