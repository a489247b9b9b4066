"""The progress bar of long jobs."""

import os

from tqdm.std import TqdmDefaultWriteLock, tqdm

QUIET_SECONDS = 3.0  # a job that ends sooner shows no bar


class _Bar(tqdm):
    """Locks out other threads only: tqdm's lock between processes leaks if a job is killed."""


_Bar.set_lock(TqdmDefaultWriteLock.th_lock)


def progress_bar(total: int, description: str, unit: str, initial: int = 0) -> tqdm:
    """Return a bar that appears once a job turns out long. ``TDDL_NB_PROGRESS=0`` hides it."""
    return _Bar(
        total=total,
        desc=description,
        unit=unit,
        initial=initial,
        delay=QUIET_SECONDS,
        leave=False,
        disable=os.environ.get("TDDL_NB_PROGRESS") == "0",
    )
