"""What lets a plain function be written once for NumPy arrays and for torch tensors."""

import math
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from numbers import Integral, Real
from typing import Any, ParamSpec, TypeVar

import numpy as np
import numpy.typing as npt

from tritonboost_kernels.interpreter import is_interpreting, refuse_gpu, use_interpreter
from tritonboost_kernels.records import MAX_FEATURES, MAX_ROWS, Array
from tritonboost_kernels.registry import OpTable

Shape = Sequence[int | str]  # a word stands for any length, and names the axis in errors
Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

REFERENCES, KERNELS = OpTable("reference"), OpTable("kernel")
LARGEST_FLOAT = float(np.finfo(np.float32).max)
_AXIS_LIMITS = {"rows": (0, MAX_ROWS), "features": (1, MAX_FEATURES)}


def is_tensor(value: Any) -> bool:
    """Without importing torch, since no tensor can exist before that."""
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def to_host(array: Array) -> np.ndarray:
    """A NumPy array or a tensor as a NumPy array, without a copy if it is on the host."""
    if not is_tensor(array):
        return array
    return (array.float() if _name_type(array) == "bfloat16" else array).numpy(force=True)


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
        import torch

        device, *others = devices
        if others or device.type not in ("cpu", "cuda"):
            raise ValueError(
                f"{function.__name__} takes tensors on one GPU or on the CPU, not on "
                f"{' and '.join(sorted(map(str, devices)))}."
            )
        if device.type == "cpu" and not is_interpreting():
            return _run_on_host(function, arguments, options)
        if device.type == "cpu":
            use_interpreter()
            return function(*arguments, **options)
        refuse_gpu()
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
        self._ranges: list[tuple[str, str, float, float, Sequence[Array]]] = []

    def integers(self, name: str, given: Any, shape: Shape) -> Array:
        """The argument `name` here, as int16, int32, int64 or uint8, and with any strides."""
        array = _read(self, name, given, shape, "integers", ("int", "uint", "bool"))
        kind = _name_type(array)
        if kind in ("uint8", "int16", "int32", "int64"):
            return self.place(array)
        array = self.cast(self.place(array), np.int16 if kind in ("bool", "int8") else np.int64)
        if kind == "uint64":
            self.expect(name, array, 0, math.inf, "be below 2**63")
        return array

    def floats(self, name: str, given: Any, shape: Shape) -> Array:
        """The argument `name` here, as contiguous float32."""
        kinds = "float", "bfloat", "int", "uint", "bool"
        with np.errstate(over="ignore"):
            return self.cast(
                self.place(_read(self, name, given, shape, "numbers", kinds)), np.float32
            )

    def bins(self, given: Any) -> Array:
        """The argument `bins` here: uint8 (rows, features), with any strides."""
        return self.place(_read(self, "bins", given, ("rows", "features"), "uint8", ("uint8",)))

    def offsets(self, given: Any, n_rows: int) -> tuple[Array, Array]:
        """The argument `offsets` and its differences, both int32. `settle` checks them."""
        offsets = self.cast(self.integers("offsets", given, ["segments + 1"]), np.int64)
        if not len(offsets):
            raise ValueError("offsets must hold at least its first 0.")
        sizes = offsets[1:] - offsets[:-1]
        self.expect("offsets", offsets[0], 0, 0, "start at 0")
        self.expect("offsets", offsets[-1], n_rows, n_rows, f"end at the number of rows, {n_rows}")
        self.expect("offsets", sizes, 0, n_rows, f"rise in steps of 0 to {n_rows}")
        return self.cast(offsets, np.int32), self.cast(sizes, np.int32)

    def expect(self, name: str, array: Array, least: float, most: float, rule: str = "") -> None:
        """Have `settle` check the range of `array`. `rule` ends the sentence "`name` must"."""
        if not math.prod(array.shape):
            return
        if not array.ndim:
            ends: Sequence[Array] = [array]
        else:
            ends = (array.min(), array.max()) if self.device is None else array.aminmax()
        self._ranges.append((name, rule or f"be from {least} to {most}", least, most, ends))

    def expect_finite(self, name: str, array: Array) -> None:
        """Have `settle` check that `array` has no NaN and no infinity."""
        self.expect(name, array, -LARGEST_FLOAT, LARGEST_FLOAT, "be finite as float32")

    def settle(self, **wanted: Array) -> dict[str, list[float]]:
        """Check all that was expected, with one wait for the device, and fetch `wanted` in it.

        Returns the least and greatest value of each checked name, and the wanted 1-D arrays.
        """
        ranges, self._ranges = self._ranges, []
        parts = [end.reshape(1) for *_, ends in ranges for end in ends] + list(wanted.values())
        if not parts:
            return {}
        # The empty part makes the type float64, which holds all that may pass exactly.
        values = iter(self.xp.concatenate([self.empty(0, np.float64), *parts]).tolist())
        found = {}
        for name, rule, least, most, ends in ranges:
            found[name] = [next(values) for _ in ends]
            for value in found[name]:
                if not least <= value <= most:
                    raise ValueError(f"{name} must {rule}, but {value:.15g} occurs.")
        return found | {name: [next(values) for _ in range(len(a))] for name, a in wanted.items()}

    def place(self, array: Array) -> Array:
        """A NumPy array or a tensor, here."""
        if self.device is None:
            return to_host(array)
        if is_tensor(array):
            return array.detach()
        return self.xp.from_numpy(np.array(array, array.dtype.name, order="C")).to(self.device)

    def cast(self, array: Array, dtype: npt.DTypeLike) -> Array:
        """Contiguous and of that type, without a copy if it is so already."""
        if self.device is None:
            return np.ascontiguousarray(array, dtype)
        return array.to(self._type(dtype), memory_format=self.xp.contiguous_format).contiguous()

    def view(self, array: Array, dtype: npt.DTypeLike) -> Array:
        """The same bytes as another type."""
        return array.view(self._type(dtype))

    def empty(self, shape: int | tuple[int, ...], dtype: npt.DTypeLike) -> Array:
        """A new array here, with arbitrary contents."""
        return self.xp.empty(shape, dtype=self._type(dtype), device=self.device)

    def zeros(self, shape: int | tuple[int, ...], dtype: npt.DTypeLike) -> Array:
        """A new array of zeros here."""
        return self.xp.zeros(shape, dtype=self._type(dtype), device=self.device)

    def full(self, shape: int | tuple[int, ...], value: float, dtype: npt.DTypeLike) -> Array:
        """A new array here, filled with `value`."""
        shape = shape if isinstance(shape, tuple) else (shape,)
        return self.xp.full(shape, value, dtype=self._type(dtype), device=self.device)

    def arange(self, stop: int, dtype: npt.DTypeLike = np.int32) -> Array:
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

    def _type(self, dtype: npt.DTypeLike) -> Any:
        return dtype if self.device is None else getattr(self.xp, np.dtype(dtype).name)


def read_count(name: str, value: Any, least: int, most: int) -> int:
    """An argument that is one whole number."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if not least <= int(value) <= most:
        raise ValueError(f"{name} must be from {least} to {most}, not {value}.")
    return int(value)


def read_penalty(name: str, value: Any) -> float:
    """An argument that is one number of 0 or more. It may be an element of an array."""
    if not isinstance(value, Real) and getattr(value, "shape", None) != ():
        raise TypeError(f"{name} must be a number, not {value!r}.")
    if not 0 <= float(value) <= LARGEST_FLOAT:
        raise ValueError(f"{name} must be finite and 0 or more, not {value}.")
    return float(value)


def _read(
    on: Arrays, name: str, given: Any, shape: Shape, noun: str, kinds: tuple[str, ...]
) -> Array:
    """`given` as an array or a tensor, if it has that shape and its type's name starts so."""
    if is_tensor(given) and on.device is None:
        raise TypeError(f"{name} is a tensor, so the first argument must be one too.")
    if not is_tensor(given) and hasattr(given, "__cuda_array_interface__"):
        raise TypeError(f"{name} is another library's GPU array. Give torch.from_dlpack({name}).")
    array = given if is_tensor(given) else np.asarray(given)
    if not _name_type(array).startswith(kinds):
        raise TypeError(f"{name} must hold {noun}, not {_name_type(array)}.")
    axes = list(zip(shape, array.shape, strict=False))
    if array.ndim != len(shape) or any(isinstance(own, int) and own != n for own, n in axes):
        spelt = ", ".join(map(str, shape)) + "," * (len(shape) == 1)
        raise ValueError(f"{name} must have the shape ({spelt}), not {tuple(array.shape)}.")
    for axis, length in axes:
        least, most = _AXIS_LIMITS.get(str(axis), (0, length))
        if not least <= length <= most:
            raise ValueError(f"{name} must have from {least} to {most} {axis}, not {length}.")
    return array


def _name_type(array: Array) -> str:
    return str(array.dtype).removeprefix("torch.") if is_tensor(array) else array.dtype.name
