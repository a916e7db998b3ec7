"""Features ready for kernels. Every statistic comes from the training part alone."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder, StandardScaler

from kernelopt.cli.split import Split


class Features(NamedTuple):
    training: Any
    held_out: Any
    note: str


def prepare(table: Any, split: Split) -> Features:
    if isinstance(table, pd.DataFrame):
        return _from_frame(table.iloc[split.training], table.iloc[split.held_out])
    return _from_sparse(table[np.concatenate([split.training, split.held_out])], split)


def _from_frame(training: pd.DataFrame, held_out: pd.DataFrame) -> Features:
    numeric = list(training.select_dtypes("number"))
    text = list(training.select_dtypes(exclude="number"))
    imputer = SimpleImputer(strategy="median", keep_empty_features=True)
    transformer = make_column_transformer(
        (make_pipeline(imputer, StandardScaler()), numeric),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), text),
    ).fit(training)
    missing = sum(int(part[numeric].isna().to_numpy().sum()) for part in (training, held_out))
    steps = {
        f"{len(numeric):,} numeric, standardised": numeric,
        f"{missing:,} missing filled with the median": missing,
        f"{len(text):,} of categories, one-hot encoded": text,
    }
    note = "; ".join(step for step, taken in steps.items() if taken)
    return Features(transformer.transform(training), transformer.transform(held_out), note)


def _from_sparse(table: Any, split: Split) -> Features:
    # Indices may run into the billions, so renumber those in use.
    used, indices = np.unique(table.indices, return_inverse=True)
    shape = table.shape[0], max(len(used), 1)
    table = scipy.sparse.csr_array((table.data, indices, table.indptr), shape=shape)
    training, held_out = table[: len(split.training)], table[len(split.training) :]
    scaler = MaxAbsScaler().fit(training)
    note = f"{len(used):,} in use, scaled to [-1, 1] with zeros kept"
    return Features(scaler.transform(training), scaler.transform(held_out), note)
