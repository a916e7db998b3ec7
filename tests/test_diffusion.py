import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.linalg
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import kernelopt as ko
from kernelopt import formulations as F
from kernelopt.kernels import RBF, check_kernel
from kernelopt.kernels.generative import HMM, Fisher
from kernelopt.kernels.graphs import Diffusion


def weighted_graph(size, density, seed):
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.uniform(0.1, 2, (size, size)) * (rng.random((size, size)) < density))
    return upper + upper.T


def by_exponential(adjacency, beta):
    return scipy.linalg.expm(beta * (adjacency - np.diag(adjacency.sum(axis=1))))


@given(st.integers(1, 25), st.floats(0, 0.4), st.floats(0, 30), st.integers(0, 999))
def test_equals_the_matrix_exponential_and_is_symmetric_and_psd(size, density, beta, seed):
    adjacency = weighted_graph(size, density, seed)
    matrix = Diffusion(adjacency, beta)(range(size))
    np.testing.assert_allclose(matrix, by_exponential(adjacency, beta), atol=1e-11)
    assert np.array_equal(matrix, matrix.T)
    assert np.linalg.eigvalsh(matrix)[0] > -1e-13


@pytest.mark.parametrize("beta", [0.0, 0.05, 2.0, 1e18])
def test_complete_graph_has_the_closed_form(beta):
    rest = np.exp(-7 * beta)
    expected = (1 - rest) / 7 + rest * np.eye(7)
    np.testing.assert_allclose(Diffusion(1 - np.eye(7), beta)(range(7)), expected, atol=1e-14)


@pytest.mark.parametrize(
    "form", [scipy.sparse.coo_matrix, scipy.sparse.csc_array, nx.Graph, pd.DataFrame, list]
)
def test_every_form_of_a_graph_gives_the_same_values(form):
    adjacency = weighted_graph(12, 0.2, 1)
    expected = by_exponential(adjacency, 0.7)[np.ix_([3, 3, 11], [5, 0])]
    np.testing.assert_allclose(Diffusion(form(adjacency), 0.7)([3, 3, 11], [5, 0]), expected)


def test_networkx_nodes_go_by_name_even_when_names_are_numbers_or_tuples():
    expected = Diffusion(nx.to_numpy_array(nx.path_graph(3)))([0, 1])
    for names in (["a", "b", "c"], [1, 2, 0], [(0, 0), (0, 1), (5, 5)]):
        np.testing.assert_allclose(Diffusion(nx.path_graph(names))(names[:2]), expected)


def test_nodes_may_come_as_a_column_of_a_table():
    kernel = Diffusion(weighted_graph(6, 0.5, 0))
    table = np.array([[0.3, 4], [0.9, 1]])
    np.testing.assert_array_equal(kernel.on(1)(table), kernel([4, 1]))


def test_a_network_joins_sequences_and_measurements_in_one_model():
    graph = nx.relabel_nodes(nx.planted_partition_graph(2, 20, 0.5, 0.02, seed=0), "P{}".format)
    rng, y = np.random.default_rng(0), np.arange(40) // 20
    noise = {
        "sequence": ["".join(rng.choice(list("ACGT"), 30)) for _ in y],
        "level": rng.normal(size=40),
    }
    table = pd.DataFrame({"protein": list(graph), **noise})
    views = Diffusion(graph, 0.5).on("protein"), Fisher(HMM(2)).on("sequence"), RBF().on("level")
    grams = [view.normalized().gram(table[::2]) for view in views]
    solution = ko.solve(F.SimplexMKL(C=10), ko.Data(grams, y[::2]))
    assert solution["weights"].argmax() == 0
    assert np.array_equal(solution.predict([gram.cross(table[1::2]) for gram in grams]), y[1::2])
    assert check_kernel(sum(views).centered(), table).is_psd


def test_parallel_edges_add_up():
    double = Diffusion(nx.MultiGraph([(0, 1), (0, 1)]))([0, 1])
    np.testing.assert_allclose(double, by_exponential(np.array([[0, 2], [2, 0]]), 1))


def test_isolated_nodes_are_like_nothing_but_themselves():
    graph = nx.path_graph(3)
    graph.add_nodes_from(["alone", "apart"])
    np.testing.assert_array_equal(Diffusion(graph)(["alone", "apart", 0])[:2], np.eye(2, 3))
    np.testing.assert_array_equal(Diffusion(scipy.sparse.csr_array((3, 3)))(range(3)), np.eye(3))


def test_one_decomposition_serves_many_betas_until_the_graph_is_edited(monkeypatch):
    calls, eigh = [], np.linalg.eigh
    monkeypatch.setattr(np.linalg, "eigh", lambda stack: calls.append(1) or eigh(stack))
    adjacency = weighted_graph(31, 1.0, 5)
    for beta in (0.1, 1, 10):
        Diffusion(adjacency.copy(), beta)(range(31))
    assert len(calls) == 1
    adjacency[0, 1] = adjacency[1, 0] = 9
    np.testing.assert_allclose(Diffusion(adjacency, 0.1)(range(31)), by_exponential(adjacency, 0.1))


def test_lazy_and_stored_grams_agree_and_find_communities():
    graph = nx.planted_partition_graph(2, 40, 0.3, 0.02, seed=0)
    train, test = np.arange(0, 80, 2), np.arange(1, 80, 2)
    kernel = Diffusion(graph, 0.3)
    gram = pickle.loads(pickle.dumps(kernel.gram(train)))
    coef = np.random.default_rng(0).normal(size=40)
    np.testing.assert_allclose(gram @ coef, kernel(train) @ coef)
    solution = ko.solve(F.SVMDual(C=100), ko.Data(gram, train // 40))
    assert np.array_equal(solution.predict(gram.cross(test)), test // 40)
    assert repr(kernel) == "Diffusion(<80 nodes>, beta=0.3)"


def test_memory_follows_the_components_and_a_huge_one_is_refused():
    pairs = scipy.sparse.kron(scipy.sparse.eye_array(50_000), [[0, 1], [1, 0]])
    assert Diffusion(pairs)([99_998], [99_999]) == pytest.approx((1 - np.exp(-2)) / 2)
    chain = scipy.sparse.eye_array(500_000, k=1)
    with pytest.raises(ko.TooLargeError, match="500,000 connected nodes"):
        Diffusion(chain + chain.T)([0])


@pytest.mark.parametrize(
    ("adjacency", "nodes", "cause"),
    [
        ([[0, 1], [0, 0]], [0], "not symmetric"),
        ([[0, -1], [-1, 0]], [0], "weight -1"),
        ([[0, np.nan], [np.nan, 0]], [0], "weight nan"),
        ([[0, 1], [1, 2], [2, 0]], [0], "square"),
        (None, [0], "square"),
        (nx.DiGraph([(0, 1)]), [0], "directed"),
        (nx.Graph([("a", "b")]), ["c"], "no node 'c'"),
        (nx.Graph(), [0], "no node 0"),
        (np.eye(2), [-1], "no node -1"),
        (np.eye(2), [0.5], "no node 0.5"),
        (np.eye(2), np.array([True, False]), "mask"),
        (np.eye(2), np.eye(2), "one column"),
        (np.eye(2), [], "at least one"),
    ],
)
def test_bad_input_is_refused_by_name(adjacency, nodes, cause):
    with pytest.raises(ko.InputError, match=cause):
        Diffusion(adjacency)(nodes)
