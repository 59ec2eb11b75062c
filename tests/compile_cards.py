"""Compile every kernel and config for many cards, under several releases of Triton.

`make cards` runs this. It needs no GPU, and takes minutes for each card and release.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).parent
# The shared memory that one program may have.
SHARED_KB = {
    "sm_75": 64, "sm_80": 163, "sm_86": 99, "sm_89": 99, "sm_90": 227, "sm_100": 227, "sm_120": 99,
    "gfx942": 64,
}  # fmt: skip
_UNASKED_BYTES = 48 << 10  # NVIDIA gives more only on request


def compile_for(card, triton_folder=None, **variables):
    """The report of `compile_offline.py`, which needs a process without the interpreter."""
    path = [triton_folder, TESTS.parent, TESTS.parent / "kernels"]
    variables |= {"PYTHONPATH": os.pathsep.join(str(each) for each in path if each)}
    run = subprocess.run(
        [sys.executable, TESTS / "compile_offline.py", card], capture_output=True, text=True,
        env=os.environ | variables | {"TRITON_INTERPRET": "0", "TRITON_DISABLE_LINE_INFO": "1"},
    )  # fmt: skip
    if run.returncode:
        raise RuntimeError(run.stderr[-4000:])
    return json.loads(run.stdout)


def list_faults(card, report):
    """What would stop a launch on the card, or change a result."""
    faults = []
    for kernel in report["kernels"]:
        # Triton makes that request only for its own memory, and knows nothing of our PTX's.
        is_asked = kernel["shared"] > _UNASKED_BYTES or "gfx" in card
        limit = SHARED_KB[card] << 10 if is_asked else _UNASKED_BYTES
        if (needed := kernel["shared"] + kernel["static"]) > limit:
            faults.append(f"{kernel['name']} needs {needed} bytes of shared memory, of {limit}")
        if kernel["shared"] < kernel["reserved"]:
            faults.append(f"{kernel['name']} would not get the shared memory that it reserves")
        if kernel["inexact"]:
            faults.append(f"{kernel['name']} has {' '.join(kernel['inexact'])}")
    return sorted(set(faults))


def summarise(report):
    kernels = report["kernels"]
    spilling = sorted({each["name"] for each in kernels if each["spills"]})
    return (
        f"Triton {report['triton']}, {len(kernels)} binaries, "
        f"at most {max(each['shared'] + each['static'] for each in kernels)} bytes shared, "
        f"spills in {', '.join(spilling) or 'none'}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tritons", nargs="*", help="folders that hold a Triton; by default ours")
    parser.add_argument("--cards", nargs="+", choices=SHARED_KB, default=list(SHARED_KB))
    arguments, n_faults = parser.parse_args(), 0
    for card in arguments.cards:
        for folder in arguments.tritons or [None]:
            try:
                report = compile_for(card, folder)
                faults, summary = list_faults(card, report), summarise(report)
            except RuntimeError as error:
                faults, summary = [str(error)], f"no compilation with {folder or 'our Triton'}"
            print(f"{card}: {summary}", *faults, sep="\n  ", flush=True)
            n_faults += len(faults)
    sys.exit(n_faults > 0)
