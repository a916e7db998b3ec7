"""A progress bar that appears once a solve has run for a while."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kernelopt.core.solution import Step

QUIET_SECONDS = 2.0


@contextmanager
def progress_bar(title: str, tol: float, delay: float) -> Iterator[Callable[[Step], None]]:
    """Show on standard error how many of the digits wanted the gap has reached."""
    from rich import progress  # Slow to import, and most solves show no bar.
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn("{task.fields[state]}"),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task(title, total=None, state="")
    best = math.inf

    def show(step: Step) -> None:
        nonlocal best
        best = min(best, step.gap)
        done = math.log(min(max(best, tol), 1.0)) / math.log(min(tol, 0.5))
        state = f"iteration {step.iteration}, gap {best:.1e}"
        bar.update(task, total=1.0, completed=done, state=state)

    timer = threading.Timer(delay, bar.start)
    timer.start()
    try:
        yield show
    finally:
        timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()
