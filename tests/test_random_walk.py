import pickle
from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import kernelopt as ko
from kernelopt.kernels import check_kernel
from kernelopt.kernels.graphs import LabelledGraph, RandomWalk


def random_graph(rng, largest=6, letters="CNO"):
    """Weighted, with loops, isolated nodes and sometimes no nodes at all."""
    size = rng.integers(largest + 1)
    upper = np.triu(rng.uniform(0.5, 1, (size, size)) * (rng.random((size, size)) < 0.5))
    bonds = {(u, v): int(rng.integers(2)) for u, v in np.argwhere(upper).tolist()}
    return LabelledGraph(upper + np.triu(upper, 1).T, rng.choice(list(letters), size), bonds)


def random_graphs(seed, count=5, **options):
    rng = np.random.default_rng(seed)
    return [random_graph(rng, **options) for _ in range(count)]


def bond(graph, u, v):
    return graph.edge_labels.get((min(u, v), max(u, v)))


def walk_features(graph, decay, steps):
    """List every walk, and add its weight to the feature of its labels."""
    walks = [((label,), u, 1.0) for u, label in enumerate(graph.node_labels)]
    features = Counter()
    for _ in range(steps + 1):
        for labels, _, weight in walks:
            features[labels] += weight
        walks = [
            ((*labels, bond(graph, u, v), graph.node_labels[v]), v, weight * edge * decay**0.5)
            for labels, u, weight in walks
            for v, edge in enumerate(graph.adjacency[u])
            if edge
        ]
    return features


def by_inversion(g, h, decay):
    pairs = [
        (u, v) for u, a in enumerate(g.node_labels) for v, b in enumerate(h.node_labels) if a == b
    ]
    product = [
        g.adjacency[u, s] * h.adjacency[v, t] * (bond(g, u, s) == bond(h, v, t))
        for u, v in pairs
        for s, t in pairs
    ]
    size = len(pairs)
    return np.linalg.inv(np.eye(size) - decay * np.reshape(product, (size, size))).sum()


@given(st.integers(0, 999), st.integers(0, 4))
def test_short_walks_match_their_enumeration(seed, steps):
    graphs = random_graphs(seed)
    features = [walk_features(graph, 0.7, steps) for graph in graphs]
    expected = [[sum(f[walk] * g[walk] for walk in f) for g in features] for f in features]
    np.testing.assert_allclose(RandomWalk(0.7, steps)(graphs), expected, rtol=1e-12)


@given(st.integers(0, 999))
def test_all_walks_match_the_inverse_on_the_product_graph_even_with_new_labels(seed):
    train, new = random_graphs(seed, letters="CN"), random_graphs(seed + 1, letters="SNP")
    expected = [[by_inversion(g, h, 0.025) for h in train] for g in new]
    np.testing.assert_allclose(RandomWalk(0.025)(new, train), expected, rtol=1e-11)


@given(st.integers(0, 999))
def test_default_is_symmetric_and_psd_and_lazy_agrees_with_stored(seed):
    graphs = random_graphs(seed, count=12, largest=12)
    gram = pickle.loads(pickle.dumps(RandomWalk().gram(graphs)))
    matrix, coef = RandomWalk()(graphs), np.linspace(1, 2, 12)
    both_ways = gram.cross(graphs).dense()
    np.testing.assert_allclose(both_ways, matrix, rtol=1e-11)
    np.testing.assert_allclose(both_ways, both_ways.T, rtol=1e-11)
    np.testing.assert_allclose(gram @ coef, matrix @ coef, rtol=1e-11)
    assert np.linalg.eigvalsh(matrix)[0] >= -1e-11 * matrix.trace()


@given(st.integers(0, 999), st.sampled_from([None, 3]))
def test_normalised_kernel_is_psd_with_a_unit_diagonal_except_on_empty_graphs(seed, steps):
    graphs, kernel = random_graphs(seed, count=8), RandomWalk(steps=steps).normalized()
    assert check_kernel(kernel, graphs).is_psd
    expected = [len(graph.adjacency) > 0 for graph in graphs]
    np.testing.assert_allclose(kernel(graphs, graphs).diagonal(), expected)


def test_graphs_may_be_a_view_or_a_column():
    graphs = [nx.path_graph(3), nx.cycle_graph(3)]
    for X in ({"shape": graphs}, pd.DataFrame({"shape": pd.Series(graphs), "mass": [1, 2]})):
        np.testing.assert_array_equal(RandomWalk().on("shape")(X), RandomWalk()(graphs))
    assert check_kernel(RandomWalk().centered(), graphs).is_psd


def test_complete_graph_converges_by_default_and_a_divergent_decay_is_refused():
    graphs = [nx.complete_graph(5)]
    assert RandomWalk()(graphs) == pytest.approx(50)
    assert RandomWalk(0.0624)(graphs) == pytest.approx(25 / (1 - 16 * 0.0624))
    assert RandomWalk(0.1, steps=2)(graphs) == pytest.approx(25 * (1 + 1.6 + 1.6**2))
    for decay in (0.1, 1 / 16):
        with pytest.raises(ko.InputError, match=r"diverges on graph 0 .* below 0\.0625"):
            RandomWalk(decay)(graphs)


@given(st.integers(0, 999))
def test_a_decay_is_refused_exactly_when_it_diverges(seed):
    adjacency = nx.to_numpy_array(nx.gnm_random_graph(14, 16, seed=seed))
    limit = np.linalg.eigvalsh(adjacency)[-1] ** -2
    inverse = np.linalg.inv(np.eye(196) - 0.999 * limit * np.kron(adjacency, adjacency))
    assert RandomWalk(0.999 * limit)([adjacency]) == pytest.approx(inverse.sum(), rel=1e-9)
    with pytest.raises(ko.InputError, match="diverges"):
        RandomWalk(1.001 * limit)([adjacency])


def test_default_decay_comes_from_the_training_graphs_and_survives_denser_new_ones():
    train, sparse, dense = [nx.cycle_graph(4)], nx.path_graph(2), nx.complete_graph(9)
    values = RandomWalk()([sparse, dense], train)
    assert values[0] == pytest.approx(RandomWalk(0.5 / 4)([sparse], train)[0])
    assert values[1] == pytest.approx(36 / (1 - np.sqrt(0.5 * 0.9)))
    with pytest.raises(ko.InputError, match="diverges on graph 1"):
        RandomWalk(0.5 / 4)([sparse, dense], train)


def test_empty_graphs_give_zero_and_isolated_nodes_count_their_labels():
    graphs = [nx.Graph(), LabelledGraph(np.zeros((3, 3)), "CCO"), LabelledGraph([[0]], "C")]
    np.testing.assert_array_equal(RandomWalk()(graphs), [[0, 0, 0], [0, 5, 2], [0, 2, 1]])
    assert RandomWalk()([nx.Graph()]) == 0


def test_networkx_attributes_and_sparse_matrices_give_the_same_values():
    graphs, converted = random_graphs(3), []
    for graph in graphs:
        converted.append(nx.Graph(graph.adjacency))
        nx.set_node_attributes(converted[-1], dict(enumerate(graph.node_labels)), "atom")
        nx.set_edge_attributes(converted[-1], graph.edge_labels, "bond")
    kernel = RandomWalk(node_label="atom", edge_label="bond")
    np.testing.assert_allclose(kernel(converted), RandomWalk()(graphs))
    bare = [scipy.sparse.csr_array(graph.adjacency) for graph in graphs]
    unlabelled = RandomWalk(node_label=None, edge_label=None)
    np.testing.assert_allclose(unlabelled(graphs), RandomWalk()(bare))


def test_astronomic_sizes_are_refused():
    with pytest.raises(ko.TooLargeError, match="300,000 nodes"):
        RandomWalk()([scipy.sparse.csr_array((300_000, 300_000))])
    with pytest.raises(ko.InputError, match="steps may be"):
        RandomWalk(steps=10**12)


@pytest.mark.parametrize(
    ("kernel", "graphs", "cause"),
    [
        (RandomWalk(), nx.path_graph(3), r"\[graph\]"),
        (RandomWalk(), [], "no graphs"),
        (RandomWalk(), [np.eye(2), np.tri(2)], "graph 1 is not symmetric"),
        (RandomWalk(), [LabelledGraph(np.eye(2), "C")], "2 labels"),
        (RandomWalk(), [LabelledGraph(np.eye(2), [np.nan, 1])], "NaN"),
        (RandomWalk(), [LabelledGraph(np.eye(2), [[1], [2]])], "Labels must be"),
        (RandomWalk(), [LabelledGraph(1 - np.eye(2), "CC", {(0, 1): 1, (1, 0): 2})], "one label"),
        (RandomWalk(node_label="atom"), [nx.path_graph(3)], "node_label='atom'"),
        (RandomWalk(10.0, steps=1000), [nx.path_graph(3)], "overflows"),
    ],
)
def test_bad_input_is_refused_by_name(kernel, graphs, cause):
    with pytest.raises(ko.InputError, match=cause):
        kernel(graphs)
