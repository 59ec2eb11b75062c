"""The op that the manual adds, in a folder of its own outside the package."""

import re
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import tritonboost_kernels
from tritonboost_kernels.registry import all_ops

PAGE = Path(__file__).parents[1] / "docs/new-kernel.md"
# Under another name, since a reader who follows the page has the op already.
TEXT = PAGE.read_text(encoding="utf-8").replace("add_steps", "toy_steps")
BLOCKS = re.findall(r"(?s)```python\n(.*?)```", TEXT)


@contextmanager
def toy_folder(root, change=("", "")):
    """A context in which `root` is part of the package. `change` is an old text and its new one."""
    (folder := root / "toys/toy_steps").mkdir(parents=True)
    for block in BLOCKS:
        if name := re.match(r"# (\w+\.py)\n", block):
            (folder / name[1]).write_text(block.replace(*change), encoding="utf-8")
    all_ops.cache_clear()
    try:
        with mock.patch.object(
            tritonboost_kernels, "__path__", [*tritonboost_kernels.__path__, str(root)]
        ):
            yield
    finally:
        all_ops.cache_clear()
        for name in [name for name in sys.modules if name.startswith("tritonboost_kernels.toys")]:
            del sys.modules[name]
