import argparse
from pathlib import Path

import torch

from bench import ops
from bench.results import RESULTS

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=ops.__doc__)
    for name, settings in ops.OPTIONS.items():
        parser.add_argument(name, **settings)
    parser.add_argument("--output", type=Path, default=RESULTS / "ops.json")
    options = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("this benchmark needs a GPU, and torch finds none")
    ops.run(**vars(options))
