"""What lets a plain function be written once for NumPy arrays and for torch tensors."""

import math
import sys
import threading
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, wraps
from numbers import Integral, Real
from typing import Any, ParamSpec, TypeVar

import numpy as np

from tritonboost_kernels.interpreter import is_interpreting, refuse_gpu, use_interpreter
from tritonboost_kernels.records import MAX_FEATURES, MAX_ROWS, Array
from tritonboost_kernels.registry import OpTable

Shape = Sequence[int | str]  # a word stands for any length, and names the axis in errors
Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

REFERENCES, KERNELS = OpTable("reference"), OpTable("kernel")
LARGEST_FLOAT = float(np.finfo(np.float32).max)
_AXIS_LIMITS = {"rows": (0, MAX_ROWS), "features": (1, MAX_FEATURES)}
_NUMBER = float | int | Real  # the test for `Real` alone is slow
_PART_VALUES, _MOST_PARTS = 4096, 1024


def is_tensor(value: Any) -> bool:
    """Without importing torch, since no tensor can exist before that."""
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def to_host(array: Array) -> np.ndarray:
    """A NumPy array or a tensor as a NumPy array, without a copy if it is on the host."""
    if not is_tensor(array):
        return array
    return (array.float() if _name_type(array.dtype) == "bfloat16" else array).numpy(force=True)


def plain(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Decorates a plain function, so that it runs on the device of the tensors that it is given.

    Tensors on the CPU run the reference, unless the interpreter is on.
    """

    @wraps(function)
    def call(*arguments: Parameters.args, **options: Parameters.kwargs) -> Result:
        given: list[Any] = [*arguments, *options.values()]
        devices = {each.device for each in given if is_tensor(each)}
        if not devices:
            return function(*arguments, **options)
        torch, (device, *others) = sys.modules["torch"], devices
        if others or (kind := device.type) not in ("cpu", "cuda"):
            raise ValueError(
                f"{function.__name__} takes tensors on one GPU or on the CPU, not on "
                f"{' and '.join(sorted(map(str, devices)))}."
            )
        if kind == "cpu" and not is_interpreting():
            return _run_on_host(function, arguments, options)
        if kind == "cpu":
            use_interpreter()
            return function(*arguments, **options)
        refuse_gpu()
        if device.index == torch.cuda.current_device():
            return function(*arguments, **options)
        with torch.cuda.device(device):
            return function(*arguments, **options)

    return call


def _run_on_host(function: Callable[..., Any], arguments: Any, options: Any) -> Any:
    """Call `function` with NumPy arrays in the place of CPU tensors, and return tensors."""
    import torch

    on_host = {name: to_host(each) for name, each in options.items()}
    result = function(*map(to_host, arguments), **on_host)
    if isinstance(result, tuple):
        return getattr(result, "_make", tuple)(map(torch.from_numpy, result))
    return torch.from_numpy(result)


class Arrays:
    """Reads and makes arrays of the kind of `first`, on its device, and holds that kind's `ops`.

    `xp` is NumPy or torch, for the many functions that both spell alike.
    """

    def __init__(self, first: Any) -> None:
        self.device = first.device if is_tensor(first) else None
        self.xp: Any = np if self.device is None else sys.modules["torch"]
        self.ops = REFERENCES if self.device is None else KERNELS
        self._ranges: list[tuple[str, str, float, float, Array]] = []

    def integers(self, name: str, given: Any, shape: Shape) -> Array:
        """The argument `name` here, as int16, int32, int64 or uint8, and with any strides."""
        array = _read(self, name, given, shape, "integers", ("int", "uint", "bool"))
        kind = _name_type(array.dtype)
        if kind in ("uint8", "int16", "int32", "int64"):
            return self.place(array)
        array = self.cast(self.place(array), np.int16 if kind in ("bool", "int8") else np.int64)
        if kind == "uint64":
            self.expect(name, array, 0, math.inf, "be below 2**63")
        return array

    def flags(self, name: str, given: Any, length: int) -> Array | None:
        """The argument `name` here, as contiguous bool (length,), or None if that was given."""
        if given is None:
            return None
        array = _read(self, name, given, [length], "integers", ("int", "uint", "bool"))
        return self.cast(self.place(array), np.bool_)

    def floats(self, name: str, given: Any, shape: Shape) -> Array:
        """The argument `name` here, as contiguous float32."""
        kinds = "float", "bfloat", "int", "uint", "bool"
        array = self.place(_read(self, name, given, shape, "numbers", kinds))
        if self.device is not None:
            return self.cast(array, np.float32)
        with np.errstate(over="ignore"):
            return self.cast(array, np.float32)

    def indices(self, name: str, given: Any, shape: Shape) -> Array:
        """The argument `name` here, as contiguous int64 if it has 64 bits, and else int32."""
        array = self.integers(name, given, shape)
        return self.cast(array, np.int64 if array.itemsize == 8 else np.int32)

    def bins(self, given: Any) -> Array:
        """The argument `bins` here: uint8 (rows, features), with any strides."""
        return self.place(_read(self, "bins", given, ("rows", "features"), "uint8", ("uint8",)))

    def offsets(self, given: Any, n_rows: int) -> tuple[Array, Array]:
        """The argument `offsets` and its differences, both int32. `settle` checks them."""
        offsets = self.indices("offsets", given, ["segments + 1"])
        sizes = self.expect_offsets(offsets, n_rows)
        return self.cast(offsets, np.int32), self.cast(sizes, np.int32)

    def expect(self, name: str, array: Array, least: float, most: float, rule: str = "") -> None:
        """Have `settle` check the range of `array`. `rule` ends the sentence "`name` must"."""
        if math.prod(array.shape):
            self._ranges.append((name, rule or f"be from {least} to {most}", least, most, array))

    def expect_finite(self, name: str, array: Array) -> None:
        """Have `settle` check that `array` has no NaN and no infinity."""
        self.expect(name, array, -LARGEST_FLOAT, LARGEST_FLOAT, "be finite as float32")

    def expect_offsets(self, offsets: Array, n_rows: int) -> Array:
        """Have `settle` check that `offsets` rise from 0 to `n_rows`. Returns their differences."""
        if not len(offsets):
            raise ValueError("offsets must hold at least its first 0.")
        offsets = self.cast(offsets, np.int64)
        sizes = offsets[1:] - offsets[:-1]
        self.expect("offsets", offsets[0], 0, 0, "start at 0")
        self.expect("offsets", offsets[-1], n_rows, n_rows, f"end at the number of rows, {n_rows}")
        self.expect("offsets", sizes, 0, n_rows, f"rise in steps of 0 to {n_rows}")
        return sizes

    def settle(self, **wanted: Array) -> dict[str, list[float]]:
        """Check all that was expected, with one wait for the device, and fetch `wanted`.

        Returns the least and greatest value of each checked name, and the wanted 1-D arrays.
        """
        ranges, self._ranges = self._ranges, []
        parts = [self._find_ends(array) for *_, array in ranges]
        if parts:
            self._wait()
        found = {}
        for (name, rule, least, most, _), ends in zip(ranges, map(to_host, parts), strict=True):
            found[name] = [float(ends.min()), float(ends.max())]
            for value in found[name]:
                if not least <= value <= most:
                    raise ValueError(f"{name} must {rule}, but {value:.15g} occurs.")
        return found | {name: array.tolist() for name, array in wanted.items()}

    def watch(self, expect: Callable[[], object]) -> Array:
        """A fault, for a kernel that checks its arguments as it works; see `common.faults`.

        `expect` says the same in calls of `self.expect`. It runs at once for NumPy arrays, and for
        tensors only if `confirm` finds the fault set, so valid arguments need no pass of their own.
        """
        if self.device is None:
            expect()
            self.settle()
            return np.zeros(1, np.int32)
        if self._ranges:
            self.settle()
        fault, self._fault = _make_fault(threading.get_ident(), self.device)
        self._fault[0], self._expect = 0, expect
        return fault

    def confirm(self) -> None:
        """Wait for the kernel that got the fault from `watch`, and name what it found wrong."""
        if self.device is not None:
            self._wait()
            if self._fault[0]:
                self._expect()
                self.settle()

    def place(self, array: Array) -> Array:
        """A NumPy array or a tensor, here."""
        if self.device is None:
            return to_host(array)
        if is_tensor(array):
            return array.detach() if array.requires_grad else array
        return self.xp.from_numpy(np.array(array, array.dtype.name, order="C")).to(self.device)

    def cast(self, array: Array, dtype: type) -> Array:
        """Contiguous and of that type, without a copy if it is so already."""
        if self.device is None:
            return np.ascontiguousarray(array, dtype)
        if array.dtype != (own := _torch_type(dtype)):
            array = array.to(own, memory_format=self.xp.contiguous_format)
        return array.contiguous()

    def view(self, array: Array, dtype: type) -> Array:
        """The same bytes as another type."""
        return array.view(self._type(dtype))

    def empty(self, shape: int | tuple[int, ...], dtype: type) -> Array:
        """A new array here, with arbitrary contents."""
        return self.xp.empty(shape, dtype=self._type(dtype), device=self.device)

    def zeros(self, shape: int | tuple[int, ...], dtype: type) -> Array:
        """A new array of zeros here."""
        return self.xp.zeros(shape, dtype=self._type(dtype), device=self.device)

    def full(self, shape: int | tuple[int, ...], value: float, dtype: type) -> Array:
        """A new array here, filled with `value`."""
        shape = shape if isinstance(shape, tuple) else (shape,)
        return self.xp.full(shape, value, dtype=self._type(dtype), device=self.device)

    def arange(self, stop: int, dtype: type = np.int32) -> Array:
        """The numbers from 0 up to `stop`, here."""
        return self.xp.arange(stop, dtype=self._type(dtype), device=self.device)

    def repeat(self, counts: Array, total: int) -> Array:
        """int64 (total,): each index of `counts`, that many times."""
        if self.device is None:
            return np.repeat(np.arange(len(counts)), counts)
        return self.xp.repeat_interleave(counts.long(), output_size=total)

    def sort(self, keys: Array) -> tuple[Array, Array]:
        """The keys, rising along the last axis, and where each came from. Ties stay in order."""
        if self.device is None:
            order = np.argsort(keys, kind="stable")
            return self.take(keys, order), order
        return tuple(keys.sort(stable=True))

    def take(self, array: Array, index: Array) -> Array:
        """Index the last axis."""
        return np.take_along_axis(array, index, -1) if self.xp is np else array.gather(-1, index)

    def group(self, keys: Array, n_keys: int) -> tuple[Array, Array]:
        """The order that sorts keys from 0 to `n_keys`, and int32 (n_keys + 1,) offsets into it."""
        # A radix sort takes a pass for each byte.
        dtype = np.uint8 if n_keys < 1 << 8 else np.int16 if n_keys < 1 << 15 else np.int32
        in_order, order = self.sort(self.cast(keys, dtype))
        offsets = self.xp.searchsorted(in_order, self.arange(n_keys + 1, dtype))
        return order, self.cast(offsets, np.int32)

    def _type(self, dtype: type) -> Any:
        return dtype if self.device is None else _torch_type(dtype)

    def _find_ends(self, array: Array) -> Array:
        """Values on the host, among which are the least and the greatest, after `_wait`."""
        if self.device is None:
            return np.array([array.min(), array.max()], np.float64)
        values = array.contiguous().view(-1)
        ends = _make_mailbox((count_parts(len(values)), 2), np.float64, self.device)
        self.ops.find_ranges(values, ends)
        return ends

    def _wait(self) -> None:
        if self.device is not None and self.device.type == "cuda":
            self.xp.cuda.current_stream(self.device.index).synchronize()


def count_parts(n_values: int) -> int:
    """Into how many parts a reduction is cut: enough to fill a card, and few enough to reread."""
    return min(-(-n_values // _PART_VALUES), _MOST_PARTS)


def _make_mailbox(shape: tuple[int, ...], dtype: type, device: Any) -> Array:
    """A tensor on the host that kernels on `device` can write to, which spares a copy back."""
    is_pinned = device.type == "cuda"
    return sys.modules["torch"].empty(
        shape, dtype=_torch_type(dtype), device="cpu", pin_memory=is_pinned
    )


@cache
def _make_fault(thread: int, device: Any) -> tuple[Array, np.ndarray]:
    """A thread waits for each call that uses its fault, so one serves them all."""
    fault = _make_mailbox((1,), np.int32, device)
    return fault, fault.numpy()


@cache
def _torch_type(dtype: type) -> Any:
    return getattr(sys.modules["torch"], np.dtype(dtype).name)


def read_count(name: str, value: Any, least: int, most: int) -> int:
    """An argument that is one whole number."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if not least <= int(value) <= most:
        raise ValueError(f"{name} must be from {least} to {most}, not {value}.")
    return int(value)


def read_penalty(name: str, value: Any) -> float:
    """An argument that is one number of 0 or more. It may be an element of an array."""
    if not isinstance(value, _NUMBER) and getattr(value, "shape", None) != ():
        raise TypeError(f"{name} must be a number, not {value!r}.")
    if not 0 <= float(value) <= LARGEST_FLOAT:
        raise ValueError(f"{name} must be finite and 0 or more, not {value}.")
    return float(value)


def _read(
    on: Arrays, name: str, given: Any, shape: Shape, noun: str, kinds: tuple[str, ...]
) -> Array:
    """`given` as an array or a tensor, if it has that shape and its type's name starts so."""
    if is_tensor(array := given):
        if on.device is None:
            raise TypeError(f"{name} is a tensor, so the first argument must be one too.")
    elif hasattr(given, "__cuda_array_interface__"):
        raise TypeError(f"{name} is another library's GPU array. Give torch.from_dlpack({name}).")
    else:
        array = np.asarray(given)
    _check_form(name, array.dtype, array.shape, tuple(shape), noun, kinds)
    return array


@lru_cache(maxsize=1024)  # these checks take as long as a short kernel, and calls repeat
def _check_form(
    name: str, dtype: Any, found: tuple[int, ...], shape: Shape, noun: str, kinds: tuple[str, ...]
) -> None:
    if not _name_type(dtype).startswith(kinds):
        raise TypeError(f"{name} must hold {noun}, not {_name_type(dtype)}.")
    axes = list(zip(shape, found, strict=False))
    if len(found) != len(shape) or any(isinstance(own, int) and own != n for own, n in axes):
        spelt = ", ".join(map(str, shape)) + "," * (len(shape) == 1)
        raise ValueError(f"{name} must have the shape ({spelt}), not {tuple(found)}.")
    for axis, length in axes:
        least, most = _AXIS_LIMITS.get(str(axis), (0, length))
        if not least <= length <= most:
            raise ValueError(f"{name} must have from {least} to {most} {axis}, not {length}.")


@cache
def _name_type(dtype: Any) -> str:
    return dtype.name if isinstance(dtype, np.dtype) else str(dtype).removeprefix("torch.")
