"""From the name of a file or a bundled data set to its samples."""

import re
from pathlib import Path

from kernelopt.core.errors import InputError
from kernelopt.io.dataset import Dataset
from kernelopt.io.libsvm import looks_like_libsvm, read_libsvm
from kernelopt.io.table import Layout, read_table

BUNDLED = ("breast-cancer", "digits", "iris", "wine")
# Cells are held as Python strings while a table is read, at some ten times their size on disk.
LARGEST_FILE = 200e6
OTHER_FORMATS = {"ARFF": r"(?im)^@relation\s", "FASTA": r"\A\s*>.*\n[A-Za-z]+\n"}


def read(source: str, layout: Layout | None = None) -> Dataset:
    """Read a CSV, TSV or LIBSVM file, or load one of scikit-learn's data sets by name."""
    path, layout = Path(source), layout or Layout()
    name = source.lower().replace("_", "-")
    if name in BUNDLED and not path.is_file():
        layout.require_default(f"the bundled data set {name}")
        return _bundled(name)
    text = _text(path)
    for kind, pattern in OTHER_FORMATS.items():
        if re.search(pattern, text):
            raise InputError(f"{path} is in {kind} format. Give a CSV, TSV or LIBSVM file.")
    if looks_like_libsvm(text):
        layout.require_default("a LIBSVM file")
        return read_libsvm(text)
    return read_table(text, layout)


def _bundled(name: str) -> Dataset:
    from sklearn import datasets  # Slow to import, and tables do not need it.

    bunch = getattr(datasets, f"load_{name.replace('-', '_')}")(as_frame=True)
    labels = [str(bunch.target_names[code]) for code in bunch.target]
    return Dataset(bunch.data, labels, ["This data set comes with scikit-learn."])


def _text(path: Path) -> str:
    remedy = "Save it as CSV in UTF-8."
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"{path} is over {LARGEST_FILE / 1e6:.0f} MB. Give a sample of it.")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Give a CSV, TSV or LIBSVM file, or one of "
            f"{', '.join(BUNDLED)}."
        ) from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"Line {line} of {path} is not UTF-8 text. {remedy}") from error
    if "\0" in text:
        raise InputError(f"{path} holds NUL bytes, so it is not UTF-8 text. {remedy}")
    return text
