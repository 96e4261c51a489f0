"""The host ends a runaway kernel. These hold for the moment that it takes to notice one."""

import resource
from contextlib import suppress
from pathlib import Path

SETTINGS = Path("/proc/sys/kernel")


def limit_resources() -> None:
    # Should Linux have to end something first, it is this kernel, and not the host or an editor.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("500")
    with suppress(OSError):
        half = min(int((SETTINGS / name).read_text()) for name in ("pid_max", "threads-max")) // 2
        limits = resource.getrlimit(resource.RLIMIT_NPROC)
        soft, hard = (
            half if each == resource.RLIM_INFINITY else min(each, half) for each in limits
        )
        resource.setrlimit(resource.RLIMIT_NPROC, (soft, hard))
