"""The command line, run on a file with given content in the working folder."""

import shlex
from pathlib import Path

from tritonboost.cli.main import main

SMALL = {"n_estimators": 3, "learning_rate": 0.5, "max_depth": 2, "device": "cpu"}
FIT = "fit data --model model.json --n-estimators 3 --learning-rate 0.5 --max-depth 2 --device cpu"


def run(command, content):
    Path("data").write_bytes(content.encode() if isinstance(content, str) else content)
    return main(shlex.split(command))


def fit(content, flags="--target price"):
    assert run(f"{FIT} {flags}", content) == 0
    return Path("model.json").read_bytes()


def predict(content, flags=""):
    assert run(f"predict data --model model.json --output-file out.csv {flags}", content) == 0
    return Path("out.csv").read_text(encoding="utf-8").splitlines()[1:]
