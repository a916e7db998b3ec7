"""Everything that the command prints. Users' text is printed as it is, never as markup."""

import math
import textwrap
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from kernelopt.core.errors import KernelOptError
from kernelopt.core.typing import Vector

if TYPE_CHECKING:
    from kernelopt.comparison import Run

ROW = "  {:<11}{:<11}{:>13}{:>10}{:>10}{:>12}{:>10}"


def plain(text: str, style: str = "") -> Text:
    """Spell out control characters, which a terminal would otherwise obey."""
    return Text("".join(c if c.isprintable() else repr(c)[1:-1] for c in text), style)


@contextmanager
def errors_as_messages() -> Iterator[None]:
    try:
        yield
    except KernelOptError as error:
        Console(stderr=True).print(plain(f"Error: {error}"), soft_wrap=True)
        raise typer.Exit(1) from error


class Report:
    """A comparison, laid out for 80 columns."""

    def __init__(self) -> None:
        self.console = Console(markup=False, emoji=False, highlight=False)
        self.console.width = min(self.console.width, 80) if self.console.is_terminal else 80

    def facts(self, **facts: list[str]) -> None:
        for topic, sentences in facts.items():
            self._paragraph(f"{topic:<10}", " ".join(sentences))

    def _paragraph(self, lead: str, text: str) -> None:
        width = max(self.console.width - len(lead), 20)
        for line in textwrap.wrap(plain(text).plain, width, break_on_hyphens=False):
            self.console.print(Text.assemble((lead, "bold"), line))
            lead = " " * len(lead)

    @contextmanager
    def waiting(self, message: str) -> Iterator[None]:
        """Show a line meanwhile. A live display would leave the cursor hidden after Ctrl-C."""
        console = Console(stderr=True)
        line = plain(message[: console.width - 1], "dim")
        if console.is_terminal:
            console.print(line, end="\r")
        yield
        if console.is_terminal:
            console.print(" " * line.cell_len, end="\r")

    def headings(self) -> None:
        names = "back end", "status", "objective", "gap", "seconds", "iterations", "accuracy"
        self.console.print("\n" + ROW.format(*names), style="bold")

    def runs(self, title: str, runs: list[tuple["Run", float]]) -> None:
        """Print one formulation's runs, each given with its held-out accuracy."""
        self.console.print(plain(title, "bold"))
        for run, accuracy in runs:
            line = ROW.format(
                run.backend,
                run.status,
                _figure(run.objective, ".6f" if 0.1 <= abs(run.objective) < 1e5 else ".6g"),
                _figure(run.gap, ".1e"),
                _figure(run.seconds, ".3f"),
                run.iterations if run.solution else "-",
                _figure(accuracy, ".1%"),
            )
            self.console.print(plain(line, "red" if run.disagrees else "yellow" * bool(run.note)))
            self._paragraph("    ", run.note)

    def weights(self, kernels: list[str], rows: list[tuple[str, Vector]]) -> None:
        table = Table(Column("Kernel weights", overflow="fold"), box=None, pad_edge=False)
        for name in kernels:
            table.add_column(name, justify="right")
        for name, weights in rows:
            table.add_row(plain(name), *(f"{weight:.3f}" for weight in weights))
        self.console.print()
        self.console.print(table)

    def verdict(self, runs: list["Run"]) -> None:
        statuses = Counter(run.status for run in runs)
        summary = f"{len(runs)} runs: {', '.join(f'{n} {s}' for s, n in statuses.items())}."
        answered = Counter(run.formulation for run in runs if math.isfinite(run.objective))
        if any(run.disagrees for run in runs):
            summary += " Some back ends DISAGREE: see the notes above."
        elif max(answered.values(), default=0) > 1:
            summary += " No back end contradicts another."
        self.console.print(f"\n{summary}")


def _figure(value: float, style: str) -> str:
    return format(value, style) if math.isfinite(value) else "-"
