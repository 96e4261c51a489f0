"""What decides, beside the packages, how numerical libraries round."""

import os
import platform
import re
from contextlib import suppress
from itertools import takewhile

SETTING = re.compile(r"\w{1,40}_NUM_THREADS|OPENBLAS_CORETYPE|MKL_CBWR", re.ASCII)
# BLAS picks its routines by these. A virtual machine's model name often says less.
VECTOR_UNITS = {"avx", "avx2", "avx512f", "fma", "asimd", "sve"}


def describe_processor() -> dict[str, object]:
    facts = _first_core()
    units = VECTOR_UNITS.intersection(facts.get("flags", facts.get("Features", "")).split())
    model = facts.get("model name", platform.machine())
    usable = getattr(os, "sched_getaffinity", None)
    return {
        "model": f"{model} ({', '.join(sorted(units))})" if units else model,
        "cores": len(usable(0)) if usable else os.cpu_count() or 1,
        "settings": {name: value for name, value in os.environ.items() if SETTING.fullmatch(name)},
    }


def _first_core() -> dict[str, str]:
    with suppress(OSError), open("/proc/cpuinfo", encoding="utf-8", errors="replace") as lines:
        fields = (line.partition(":") for line in takewhile(str.strip, lines))
        return {name.strip(): value.strip() for name, _, value in fields}
    return {}
