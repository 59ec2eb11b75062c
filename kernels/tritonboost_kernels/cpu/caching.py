"""Machine code on disk, so that only the first process on a machine compiles.

Numba chooses the folder: `NUMBA_CACHE_DIR`, else `__pycache__` beside the source, else the user's
cache folder. Its own index would miss a change in a file that a loop imports, and processes that
compile at once could mix up their entries. So each entry here is one file that describes itself.
"""

import hashlib
import logging
import re
import sys
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
from llvmlite.binding import parse_bitcode
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

_IMPORTS = re.compile(rb"^from (tritonboost_kernels[\w.]*) import (\w*)", re.MULTILINE)


def keep_on_disk(dispatcher: Any) -> Any:
    """Give a Numba function a cache. If no folder can be written, each process compiles anew."""
    try:
        dispatcher._cache = _Cache(dispatcher.py_func)
    except RuntimeError:
        dispatcher._cache.load_overload = lambda signature, context: _announce_compiling()
    return dispatcher


class _Cache(FunctionCache):
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        stamp = numba.__version__, [_read(each)[0] for each in _sources(function.__module__)]
        self._cache_file = _Entries(self.cache_path, self._impl.filename_base, stamp)

    def _index_key(self, signature: Any, codegen: Any) -> str:
        """The types of the arguments, and the processor."""
        return repr((signature, codegen.magic_tuple()))

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import its whole compiler, which takes longer than all the loading.
        rtsys.initialize(context)
        if (loaded := self._load_overload(signature, context)) is None:
            _announce_compiling()
        else:
            _pack_bitcode(loaded.library)
        return loaded


def _pack_bitcode(library: Any) -> None:
    """Keep a loaded loop's LLVM module as bytes, until a new caller is compiled against it.

    Numba would keep every module parsed, which takes a plain fit's process 8 MB more.
    """
    bitcode = library._shared_module.as_bitcode()
    library._shared_module.close()
    library._get_module_for_linking = cache(partial(parse_bitcode, bitcode))


class _Entries(IndexDataCacheFile):
    """A file for each key, which is replaced atomically. One that cannot be read is a miss."""

    def save(self, key: str, data: Any) -> None:
        with suppress(OSError):  # a full disk must not end a fit
            self._save_data(self._name(key), (self._source_stamp, data))

    def load(self, key: str) -> Any:
        with suppress(Exception):
            stamp, data = self._load_data(self._name(key))
            if stamp == self._source_stamp:
                return data
        return None

    def _name(self, key: str) -> str:
        return self._data_name_pattern.replace("{number:d}", _digest(key.encode()))


@cache
def _announce_compiling() -> None:
    logging.getLogger("tritonboost").warning(
        "TritonBoost is compiling loops for this processor, which can take half a minute. "
        "Later runs load them from disk, if a cache folder can be written."
    )


def _sources(module: str) -> list[str]:
    """A module, and all of this package that it imports, directly or not."""
    found = [module]
    for each in found:
        found += [name for name in _read(each)[1] if name not in found]
    return found


@cache
def _read(module: str) -> tuple[str, list[str]]:
    """The digest of a module's source, and the modules of this package that it imports."""
    source = Path(sys.modules[module].__file__ or "").read_bytes()
    names = (name for pair in _IMPORTS.findall(source) for name in (pair[0], b".".join(pair)))
    return _digest(source), sorted({name.decode() for name in names} & sys.modules.keys())


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
