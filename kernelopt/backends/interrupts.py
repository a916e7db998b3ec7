"""Running a compiled solver so that Ctrl-C ends it, and its chatter stays off the terminal.

Python handles no signal while compiled code runs, so the solver gets a thread of its own and the
caller only waits. SCS and OSQP catch SIGINT themselves and return a status; Clarabel and HiGHS
stop when a callback tells them to.
"""

import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import nullcontext, redirect_stdout
from types import FrameType
from typing import Any, TextIO

import clarabel
import highspy

POLL_SECONDS = 0.02
# A solver that is deep in a factorisation gets this long, and then finishes it unattended.
PARTING_SECONDS = 1.0
OSQP_INTERRUPTED, SCS_INTERRUPTED = 10, -5


def run_interruptibly(solve: Callable[[], Any], verbose: bool) -> Any:
    """Return the result of a CVXPY interface's `solve_via_data`, or raise KeyboardInterrupt."""
    worker = _Worker(solve)
    with nullcontext() if verbose else redirect_stdout(_Muted(sys.stdout, worker)):
        try:
            worker.start()
            while not worker.finished.wait(POLL_SECONDS):
                if worker.constructing:
                    _reclaim_sigint()
        except BaseException:
            worker.cancelled = True
            worker.finished.wait(PARTING_SECONDS)
            raise
    result = worker.outcome.result()
    if _was_interrupted(result):
        raise KeyboardInterrupt
    return result


class _Worker(threading.Thread):
    def __init__(self, solve: Callable[[], Any]) -> None:
        super().__init__(name="kernelopt-solver", daemon=True)
        self.solve = solve
        self.outcome: Future[Any] = Future()
        self.finished = threading.Event()
        self.cancelled = self.constructing = False

    def run(self) -> None:
        try:
            self.outcome.set_result(self._solve_watched())
        except Exception as error:
            self.outcome.set_exception(error)
        except BaseException as panic:  # Rust's panics are no Exceptions.
            self.outcome.set_exception(RuntimeError(str(panic)))
        self.finished.set()

    def _solve_watched(self) -> Any:
        # CVXPY creates and runs a solver in one call, so only a hook can come in between.
        sys.setprofile(self._watch)
        try:
            return self.solve()
        finally:
            sys.setprofile(None)

    def _watch(self, frame: FrameType, event: str, argument: object) -> None:
        if self.cancelled:
            raise InterruptedError
        if frame.f_code.co_qualname == "SCS.__init__":
            self.constructing = event != "return"
        if frame.f_code.co_name == "solve_via_data" and self._arm(frame.f_locals.get("solver")):
            sys.setprofile(None)

    def _arm(self, solver: object) -> bool:
        """Make Clarabel or HiGHS ask, at each iteration, whether to stop."""
        if isinstance(solver, clarabel.DefaultSolver):
            solver.set_termination_callback(lambda _: self.cancelled)
            return True
        if isinstance(solver, highspy.Highs):
            solver.setCallback(self._answer_highs, None)
            for name, kind in highspy.cb.HighsCallbackType.__members__.items():
                if name.endswith("Interrupt"):
                    solver.startCallback(kind)
            return True
        return False

    def _answer_highs(self, kind: Any, message: Any, state: Any, reply: Any, data: Any) -> None:
        reply.user_interrupt = self.cancelled


def _reclaim_sigint() -> None:
    """Take SIGINT back from SCS, which catches it during its set-up only to forget it."""
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, signal.getsignal(signal.SIGINT) or signal.SIG_DFL)


def _was_interrupted(result: Any) -> bool:
    info = result.get("info") if isinstance(result, dict) else getattr(result, "info", None)
    if isinstance(info, dict):
        return info.get("status_val") == SCS_INTERRUPTED
    return getattr(info, "status_val", None) == OSQP_INTERRUPTED


class _Muted:
    """A stream that drops what one thread writes, so that the caller's other threads can print."""

    def __init__(self, stream: TextIO, thread: threading.Thread) -> None:
        self.stream, self.thread = stream, thread

    def write(self, text: str) -> int:
        return len(text) if threading.current_thread() is self.thread else self.stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)
