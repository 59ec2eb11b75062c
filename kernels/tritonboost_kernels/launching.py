"""Triton's autotuner, with quick repeated launches, and compiling on all cores."""

import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import Context, ContextVar
from functools import cache
from typing import Any, NamedTuple

import triton
from triton._C.libtriton import native_specialize_impl as specialise
from triton.compiler import make_backend
from triton.runtime import driver


class Launch(NamedTuple):
    """A kernel, and its arguments by name, apart from those that a config gives."""

    kernel: "TunedKernel"
    arguments: dict[str, Any]


_skipped: ContextVar[list[Launch] | None] = ContextVar("skipped", default=None)


class TunedKernel(triton.runtime.Autotuner):
    """An autotuned kernel that remembers the machine code for each kind of arguments.

    Later launches go straight to that code, which halves their time on the host. First launches
    take turns, since Triton's autotuner keeps their arguments on the kernel object.
    """

    _interpreter_lock = threading.Lock()  # its state is shared by all kernels

    def __init__(
        self,
        kernel: Any,
        configs: list[triton.Config],
        key: list[str],
        timer: Callable[..., list[float]],
        reset_to_zero: list[str] | None = None,
        restore_value: list[str] | None = None,
    ) -> None:
        super().__init__(
            kernel, kernel.arg_names, configs, key, reset_to_zero, restore_value, do_bench=timer,
            cache_results=True,
        )  # fmt: skip
        self._is_interpreted, self._lock = triton.knobs.runtime.interpret, threading.Lock()
        parameters = [] if self._is_interpreted else kernel.params
        self._by_value = {*key, *(each.name for each in parameters if each.is_constexpr)}
        self._defaults = {each.name: each.default for each in parameters if each.has_default}
        self._known: dict[Hashable, tuple[Any, dict[str, Any]]] = {}

    def run(self, *arguments: Any, grid: Any, warmup: bool, **named: Any) -> Any:
        """Launch the kernel. A first launch of its kind compiles and tunes, or is skipped."""
        if self._is_interpreted:
            with self._interpreter_lock:
                return super().run(*arguments, grid=grid, warmup=warmup, **named)
        given = dict(zip(self.arg_names, arguments, strict=False)) | named
        kind = self._classify(given)
        if (known := self._known.get(kind)) and not warmup:
            compiled, given = known[0], known[1] | given
            sizes = (*(grid(given) if callable(grid) else grid), 1, 1)
            compiled[sizes](*[given[name] for name in self.arg_names])
            return compiled
        if (skipped := _skipped.get()) is not None:
            return skipped.append(Launch(self, given))
        with self._lock:
            compile_together([Launch(self, given)])
            compiled = super().run(*arguments, grid=grid, warmup=warmup, **named)
            self._known[kind] = compiled, self._defaults | self.best_config.kwargs
        return compiled

    def _classify(self, given: dict[str, Any]) -> Hashable:
        """All that decides the config and the machine code."""
        backend, by_value = _find_backend(driver.active.get_current_device()), self._by_value
        kinds = [
            value if name in by_value else specialise(backend, value, False, False, False)
            for name, value in given.items()
        ]
        return backend, *given, *kinds


@contextmanager
def skipping_first_launches() -> Iterator[list[Launch]]:
    """Inside, a launch that would have to compile or tune only joins the list that this gives."""
    token = _skipped.set(skipped := list[Launch]())
    try:
        yield skipped
    finally:
        _skipped.reset(token)


def compile_together(launches: Sequence[Launch]) -> None:
    """Compile every config of these launches on all cores. Errors wait for the real launch."""
    with ThreadPoolExecutor() as pool:
        found = Context().run(_compile, launches, pool)  # or Ctrl-C might leave its mode on
        # Up to Triton 3.6, each list of argument types also takes a run of the C compiler.
        compiled = (each.result(True) for each in found if hasattr(each, "future"))
        sources = {repr(each.src.signature): each for each in compiled if each}
        pool.map(_build_launcher, sources.values())


def _compile(launches: Sequence[Launch], pool: ThreadPoolExecutor) -> set[Any]:
    with triton.AsyncCompileMode(pool, ignore_errors=True):
        return {
            kernel.fn.warmup(grid=(1,), **arguments, **config.all_kwargs())
            for kernel, arguments in launches
            for config in kernel.configs
        }


def _build_launcher(compiled: Any) -> None:
    with suppress(Exception):
        driver.active.launcher_cls(compiled.src, compiled.metadata)


@cache
def _find_backend(device: Hashable) -> Any:
    return make_backend(driver.active.get_current_target())
