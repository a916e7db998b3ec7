"""What every reader returns."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class Dataset:
    """Labelled samples, one a row.

    Attributes
    ----------
    features
        A DataFrame whose columns hold floats or text, with NaN where a value is missing; or, from
        a LIBSVM file, a sparse matrix.
    labels
        Each sample's class, as text.
    notes
        What the reader decided or left out, in sentences for the user.
    """

    features: Any
    labels: list[str]
    notes: list[str]


def text_key(text: str) -> str:
    """The text regardless of case, spacing and the way in which accents are stored."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def label_key(label: str) -> str:
    """What the spellings of one class share: "Yes" is "yes", and "+1" is "1.0"."""
    try:
        return repr(float(label.replace(",", ".").replace("\N{MINUS SIGN}", "-")) + 0.0)
    except ValueError:
        return text_key(label)


def unify_spelling(labels: Iterable[str]) -> list[str]:
    """Spell each class in its commonest way."""
    labels = list(labels)
    chosen: dict[str, str] = {}
    spelling = {
        label: chosen.setdefault(label_key(label), label)
        for label, _ in Counter(labels).most_common()
    }
    return [spelling[label] for label in labels]
