"""Sparse feature vectors whose features are named by 64-bit keys, and their inner products.

A key is a hash of the feature's letters. No vocabulary is fitted, so a k-mer that training never
saw is a feature like any other.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kernelopt.core.jit import compiled
from kernelopt.core.typing import Indices, Matrix, Vector

Keys: TypeAlias = NDArray[np.uint64]
Table: TypeAlias = NDArray[np.int32]
"""An open-addressing hash table of positions in an array of keys."""

EMPTY = -1
# 2^64 over the golden ratio: multiplying by it sends close numbers far apart.
SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)
# BLAS multiplies about this many pairs in the time that one scattered addition takes.
BLAS_ADVANTAGE = 25


class Bags(NamedTuple):
    """The features of each sample: those of sample i lie from starts[i] to starts[i + 1]."""

    starts: Indices
    keys: Keys
    values: Vector


class Postings(NamedTuple):
    """The samples that hold each feature: those of keys[f] lie from starts[f] to starts[f + 1]."""

    table: Table
    keys: Keys
    starts: NDArray[np.uint32]
    rows: NDArray[np.uint32]
    values: Vector


@compiled
def extended(key: np.uint64, letter: np.uint32 | int) -> np.uint64:
    """Return the key of a word with one more letter."""
    key = (key ^ np.uint64(letter)) * SCRAMBLE
    return key ^ (key >> np.uint64(32))


@compiled
def new_table(capacity: int) -> Table:
    size = 2
    while size < 2 * capacity:
        size *= 2
    return np.full(size, EMPTY, np.int32)


@compiled
def _slot(table: Table, keys: Keys, key: np.uint64) -> np.uint64:
    """Return the slot that holds a key, or the empty one where it belongs."""
    mask = np.uint64(len(table) - 1)
    slot = key & mask
    while table[slot] != EMPTY and keys[np.uint32(table[slot])] != key:
        slot = (slot + np.uint64(1)) & mask
    return slot


@compiled
def position(table: Table, keys: Keys, used: int, key: np.uint64) -> int:
    """Return where a key is in `keys`. A new one goes at `used`, which the caller then raises."""
    slot = _slot(table, keys, key)
    if table[slot] == EMPTY:
        table[slot], keys[used] = used, key
    return int(table[slot])


@compiled
def squared_norms(bags: Bags) -> Vector:
    norms = np.zeros(len(bags.starts) - 1)
    for row in range(len(norms)):
        for value in bags.values[bags.starts[row] : bags.starts[row + 1]]:
            norms[row] += value * value
    return norms


@compiled
def _vocabulary(entries: Keys) -> tuple[Table, Keys, NDArray[np.uint32]]:
    """Return the distinct keys with their table, and which of them each entry is."""
    table, keys = new_table(len(entries)), np.empty_like(entries)
    features, used = np.empty(len(entries), np.uint32), 0
    for entry, key in enumerate(entries):
        features[entry] = feature = position(table, keys, used, key)
        used += feature == used
    if 4 * used < len(entries):  # A smaller table stays in cache.
        table = new_table(2 * used)
        for feature in range(used):
            position(table, keys, feature, keys[feature])
    return table, keys[:used].copy(), features


@compiled
def inverted(bags: Bags) -> Postings:
    table, keys, features = _vocabulary(bags.keys)
    starts = np.zeros(len(keys) + 1, np.uint32)
    for feature in features:
        starts[feature] += 1
    for feature in range(len(keys)):
        starts[feature + 1] += starts[feature]
    # Each list fills from its end, which leaves `starts` at its beginning.
    rows, values = np.empty(len(features), np.uint32), np.empty(len(features))
    for row in range(len(bags.starts) - 2, -1, -1):
        for entry in range(bags.starts[row], bags.starts[row + 1]):
            starts[features[entry]] -= 1
            place = starts[features[entry]]
            rows[place], values[place] = row, bags.values[entry]
    return Postings(table, keys, starts, rows, values)


def add_products(out: Matrix, weight: float, left: Postings, right: Postings) -> None:
    """Add weight times the inner product of each left sample with each right one to `out`.

    A rare feature touches only the pairs that share it. Common ones, as all of DNA's short
    k-mers are, go through one dense product.
    """
    common = _add_rare(out, weight, left, right, _shared(left, right))
    if len(common):
        rows = _dense(left, common[:, 0], out.shape[0], weight)
        out += rows.T @ _dense(right, common[:, 1], out.shape[1], 1.0)


@compiled
def _shared(left: Postings, right: Postings) -> Table:
    """Return the left and the right position of each feature that both sides hold."""
    pairs, found = np.empty((len(left.keys), 2), np.int32), 0
    table, keys = right.table, right.keys
    for feature, key in enumerate(left.keys):
        pairs[found, 0] = feature
        pairs[found, 1] = partner = table[_slot(table, keys, key)]
        found += partner != EMPTY
    return pairs[:found]


@compiled
def _add_rare(out: Matrix, weight: float, left: Postings, right: Postings, pairs: Table) -> Table:
    """Add the products of the rare features, and return the pairs of the others."""
    common = 0
    for pair in range(len(pairs)):
        f, g = pairs[pair, 0], pairs[pair, 1]
        first, last = left.starts[f], left.starts[f + 1]
        start, stop = right.starts[g], right.starts[g + 1]
        if BLAS_ADVANTAGE * (last - first) * (stop - start) > out.size:
            pairs[common, 0], pairs[common, 1] = f, g
            common += 1
            continue
        for a in range(first, last):
            row, value = left.rows[a], weight * left.values[a]
            for b in range(start, stop):
                out[row, right.rows[b]] += value * right.values[b]
    return pairs[:common]


@compiled
def _dense(postings: Postings, features: Table, samples: int, weight: float) -> Matrix:
    out = np.zeros((len(features), samples))
    for line, feature in enumerate(features):
        for entry in range(postings.starts[feature], postings.starts[feature + 1]):
            out[line, postings.rows[entry]] = weight * postings.values[entry]
    return out


@compiled
def combined(bags: Bags, coef: Vector) -> tuple[Table, Keys, Vector]:
    """Return the sum of coef[i] times the features of sample i, as one vector."""
    table, keys, features = _vocabulary(bags.keys)
    totals = np.zeros(len(keys))
    for row in range(len(coef)):
        for entry in range(bags.starts[row], bags.starts[row + 1]):
            totals[features[entry]] += coef[row] * bags.values[entry]
    return table, keys, totals


@compiled
def projected(bags: Bags, table: Table, keys: Keys, totals: Vector) -> Vector:
    """Return the inner product of each sample with a vector from `combined`."""
    out = np.zeros(len(bags.starts) - 1)
    for row in range(len(out)):
        for entry in range(bags.starts[row], bags.starts[row + 1]):
            feature = table[_slot(table, keys, bags.keys[entry])]
            if feature != EMPTY:
                out[row] += bags.values[entry] * totals[feature]
    return out
