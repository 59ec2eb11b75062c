"""How much memory the host has left.

That an array can be allocated says little: the system hands it out page by page, and ends the
process when there are no more.
"""

import math
import os
import re
from contextlib import suppress
from pathlib import Path

# A container's limit, under either version of control groups.
_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def physical_bytes() -> int | None:
    """The size of the machine's memory, if the system says."""
    with suppress(AttributeError, ValueError, OSError):
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return None


def available_bytes() -> float:
    """The most that this process can expect to fill. Infinite if the system does not say."""
    bounds = [physical_bytes() or math.inf]
    with suppress(OSError):
        found = re.findall(r"MemAvailable:\s+(\d+) kB", Path("/proc/meminfo").read_text("ascii"))
        bounds += [1024 * int(each) for each in found]
    for path in _LIMITS:
        with suppress(OSError, ValueError):
            bounds.append(int(Path(path).read_text("ascii")))
    return min(bounds)
