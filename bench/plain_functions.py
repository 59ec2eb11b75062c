"""Time each plain function as its caller waits for it, beside its rival in PyTorch."""

from copy import copy
from functools import partial
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed

from bench.results import write_results
from tritonboost_kernels.cases import Call
from tritonboost_kernels.registry import Op, all_functions
from tritonboost_kernels.testing import check_in_torch, checked, to_device
from tritonboost_kernels.timing import copy_rate, time_call

ROWS = 10_000_000
# Inputs that take a slower path than the timed case: the function, and the changes to that case.
SLOWER: dict[str, tuple[str, dict[str, Any]]] = {
    "ordered_counts, of 64-bit hashes": ("ordered_counts", {"spacing": 2**54 + 1}),
    "segmented_scan, of one long segment": ("segmented_scan", {"skew": 0.99}),
}


def run(scale: float, jobs: int, output: Path) -> None:
    """Check every function on `scale` of `ROWS` in `jobs` processes, and then time them in turn."""
    functions, n_rows = all_functions(), int(scale * ROWS)
    wanted = {**{name: (name, dict[str, Any]()) for name in functions}, **SLOWER}
    calls = Parallel(jobs, batch_size=1)(
        delayed(prepare_call)(functions[name], rows=n_rows, **changes)
        for name, changes in wanted.values()
    )
    rate, measured = copy_rate(), {}
    for (label, (name, _)), call in zip(wanted.items(), calls, strict=True):
        measured[label] = point = measure_call(functions[name], call)
        times = (f"{key} {point[key]['median']:,.0f}" for key in point if key.endswith("us"))
        print(f"{label}: {', '.join(times)}", flush=True)
        write_results(output, rows=n_rows, copy_rate=rate, functions=measured)


def prepare_call(function: Op, **changes: Any) -> Call:
    """The timed case, on which the kernels and the rival have agreed with the reference."""
    done = copy(call := function.cases.build(function.cases.timed, **changes))
    done.result = call.run(checked(function))
    if function.cases.in_torch:
        check_in_torch(function, call, done)
    return call


def measure_call(function: Op, call: Call) -> dict[str, Any]:
    """The bytes that the call must move, our microseconds, and the rival's if there is one."""
    live, cases = call.map(to_device), function.cases
    timer = partial(time_call, prepare=lambda: None)  # no plain function writes to an argument
    point: dict[str, Any] = {"us": timer(partial(live.run, function.kernel))}
    if cases.in_torch:
        point["torch_us"] = timer(partial(cases.in_torch.run, live.named(function)))
    return point | {"n_bytes": cases.bytes_moved and cases.bytes_moved(call.named(function))}
