import pickle

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from scipy.special import logsumexp, softmax
from sklearn.mixture import GaussianMixture

import kernelopt as ko
from kernelopt.kernels import RBF, check_kernel
from kernelopt.kernels.generative import ExponentialFamily, Fisher, ProbabilityProduct
from kernelopt.kernels.generative.mixture import Mixture

seeds = st.integers(0, 999)


def points(seed, count=30, width=3):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(count, width)) @ rng.normal(size=(width, width)) + rng.normal(
        size=width
    )


def gaussians(seed, count, width):
    clouds = [points(seed + i, 20, width) for i in range(count)]
    return [(cloud.mean(axis=0), np.cov(cloud.T) + 0.3 * np.eye(width)) for cloud in clouds]


def gradient(function, size, step=1e-5):
    """Central differences at 0, one column a parameter."""
    return np.transpose([(function(h) - function(-h)) / (2 * step) for h in step * np.eye(size)])


def gaussian_from_natural(first, second):
    return stats.norm(-first / (2 * second), (-2 * second) ** -0.5)


@pytest.mark.parametrize(
    ("name", "best", "member"),
    [
        ("gaussian", lambda x: [x.mean() / x.var(), -0.5 / x.var()], gaussian_from_natural),
        ("exponential", lambda x: [-1 / x.mean()], lambda a: stats.expon(scale=-1 / a)),
        (
            "gamma",
            lambda x: [-1 / stats.gamma.fit(x, floc=0)[2], stats.gamma.fit(x, floc=0)[0]],
            lambda a, b: stats.gamma(b, scale=-1 / a),
        ),
        ("beta", lambda x: stats.beta.fit(x, floc=0, fscale=1)[:2], stats.beta),
    ],
)
def test_family_scores_are_gradients_at_the_most_likely_parameters(name, best, member):
    train, new = np.random.default_rng(0).beta(2, 3, 50), np.array([0.1, 0.5, 0.95])
    natural = np.array(best(train))
    expected = gradient(lambda h: member(*(natural + h)).logpdf(new), len(natural))
    scores = ExponentialFamily(name).fit(train).fisher_scores(new)
    np.testing.assert_allclose(scores, expected, atol=1e-6)


@pytest.mark.parametrize("statistics", ["bernoulli", "poisson", np.asarray])
def test_counts_give_the_product_of_centred_statistics(statistics):
    train, new = np.array([0, 1, 1, 1]), np.array([0, 1])
    products = np.outer(new - 0.75, train - 0.75)
    model = ExponentialFamily(statistics)
    np.testing.assert_allclose(Fisher(model)(new, train), products)
    np.testing.assert_allclose(Fisher(model, "empirical")(new, train), products / (0.75 * 0.25))


@given(seeds, st.sampled_from([4, 30]), st.sampled_from([0.01, 0.5, 1.0]))
def test_empirical_information_is_fitted_on_training_samples(seed, count, shrinkage):
    train, new = points(seed, count, 6), points(seed + 1, 5, 6)
    information = train.T @ train / count
    shrunk = (1 - shrinkage) * information + shrinkage * np.diag(information.diagonal())
    gram = Fisher(np.asarray, "empirical", shrinkage).gram(train)
    np.testing.assert_allclose(gram.cross(new).dense(), new @ np.linalg.solve(shrunk, train.T))
    own = gram.kernel.diagonal(gram.cross(new).samples)
    np.testing.assert_allclose(own, np.diag(new @ np.linalg.solve(shrunk, new.T)))


def test_singular_information_takes_the_pseudo_inverse_and_ignores_units():
    X = points(0)
    padded = np.c_[X * [1e-4, 1, 1e4], X[:, 0], np.full(30, 1000.1)]
    centred = X - X.mean(axis=0)
    expected = centred @ np.linalg.solve(np.cov(X.T, bias=True), centred.T)
    kernel = Fisher(ExponentialFamily(np.asarray), "empirical", shrinkage=0)
    np.testing.assert_allclose(kernel(padded), expected, atol=1e-9)
    assert not kernel(np.ones((3, 2))).any()


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
def test_mixture_scores_match_finite_differences(kind):
    X = np.r_[points(0, 60, 2), points(1, 60, 2)]
    fitted = GaussianMixture(2, covariance_type=kind, random_state=0).fit(X)
    given = fitted.covariances_
    covariances = {"full": given, "tied": [given] * 2}.get(kind, [np.eye(2) * v for v in given])
    roots = np.linalg.cholesky(covariances)
    first, second, cross = np.diag([2**0.5, 0]), np.diag([0, 2**0.5]), 1 - np.eye(2)
    basis = {"diag": [first, second], "spherical": [np.eye(2)]}.get(kind, [first, second, cross])

    def log_density(change):
        weights = softmax(np.log(fitted.weights_) + change[:2])
        means = fitted.means_ + np.einsum("kij,kj->ki", roots, change[2:6].reshape(2, 2))
        stretch = np.eye(2) + np.tensordot(change[6:].reshape(-1, len(basis)), basis, 1)
        parts = zip(means, roots @ stretch @ roots.mT, strict=True)
        logs = [stats.multivariate_normal(*part).logpdf(X) for part in parts]
        return logsumexp(logs, b=weights[:, None], axis=0)

    scores = Mixture.of(fitted).fisher_scores(X)
    np.testing.assert_allclose(log_density(np.zeros(scores.shape[1])), fitted.score_samples(X))
    np.testing.assert_allclose(scores, gradient(log_density, scores.shape[1]), atol=1e-6)
    np.testing.assert_allclose(Fisher(fitted)(X), scores @ scores.T, atol=1e-9)
    assert np.isfinite(Fisher(fitted)(X + 1e6, X)).all()


def test_models_are_fitted_as_copies_and_later_changes_do_not_reach_a_gram():
    mixture, X, new = GaussianMixture(2, random_state=0), points(0), points(1)
    automatic = Fisher(mixture)(new, X)
    assert not hasattr(mixture, "means_")
    gram = Fisher(mixture.fit(X)).gram(X)
    mixture.fit(new)
    np.testing.assert_allclose(gram.cross(new).dense(), automatic)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(gram)).cross(new).dense(), automatic)


@pytest.mark.parametrize("model", [GaussianMixture(2, random_state=0), ExponentialFamily()])
def test_a_lone_column_is_one_feature(model):
    np.testing.assert_allclose(Fisher(model).on(1)(points(0)), Fisher(model)(points(0)[:, [1]]))


def test_another_kernel_can_take_the_scores():
    kernel, X = Fisher(np.tanh, kernel=RBF(0.3)), points(0)
    np.testing.assert_allclose(kernel(X[:4] + 1, X), RBF(0.3)(np.tanh(X[:4] + 1), np.tanh(X)))
    assert repr(kernel.set_params(gamma=2)) == "Fisher(tanh, kernel=RBF(gamma=2))"


@given(seeds, st.floats(0.2, 2))
def test_kernels_are_symmetric_and_psd_by_every_route(seed, rho):
    X = points(seed)
    assert check_kernel(Fisher(ExponentialFamily(), "empirical"), X).is_psd
    assert check_kernel(ProbabilityProduct(rho), np.maximum(X, 0)).is_psd
    assert check_kernel(ProbabilityProduct(rho, "gaussian"), gaussians(seed, 8, 4)).is_psd


@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_array])
def test_discrete_products_follow_the_definition(form):
    counts = form([[1, 3, 0], [2, 2, 0], [0, 0, 0]])
    overlap = np.sqrt(1 / 8) + np.sqrt(3 / 8)
    expected = [[1, overlap, 0], [overlap, 1, 0], [0, 0, 0]]
    np.testing.assert_allclose(ProbabilityProduct()(counts), expected)
    np.testing.assert_allclose(ProbabilityProduct(1)(counts)[0], [10 / 16, 1 / 2, 0])


@pytest.mark.parametrize("rho", [0.5, 1, 1.7])
def test_gaussian_products_match_integration(rho):
    pairs, axis = gaussians(3, 3, 2), np.linspace(-25, 25, 301)
    frozen = [stats.multivariate_normal(*pair) for pair in pairs]
    powers = np.array([p.pdf(np.dstack(np.meshgrid(axis, axis))) ** rho for p in frozen])
    expected = integrate.trapezoid(integrate.trapezoid(powers[:, None] * powers, axis), axis)
    kernel = ProbabilityProduct(rho, "gaussian")
    np.testing.assert_allclose(kernel(pairs), expected, rtol=1e-8)
    np.testing.assert_allclose(kernel(frozen, pairs), expected, rtol=1e-8)


def test_narrow_gaussians_in_many_dimensions_do_not_underflow():
    pairs = [(np.full(200, shift), 1e-8 * np.eye(200)) for shift in (0, 1e-5)]
    near = np.exp(-200 * 1e-10 / 8e-8)
    np.testing.assert_allclose(ProbabilityProduct(family="gaussian")(pairs), [[1, near], [near, 1]])


GAUSSIAN = ProbabilityProduct(family="gaussian")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Fisher("hmm"), "model must be"),
        (lambda: Fisher(ExponentialFamily), "model must be"),
        (lambda: Fisher(np.tanh, "exact"), "information"),
        (lambda: Fisher(np.tanh, shrinkage=2), "shrinkage"),
        (lambda: Fisher(lambda X: X[:2])(points(0)), "each of the 30 samples"),
        (lambda: Fisher(lambda X: X * np.nan)(points(0)), "NaN"),
        (lambda: Fisher(np.tanh, "empirical")(np.eye(2), points(0)), "2 scores"),
        (lambda: Fisher(GaussianMixture())(np.eye(2), points(0)), "2 features"),
        (lambda: Fisher(ExponentialFamily())(np.eye(2), points(0)), "same columns"),
        (lambda: Fisher(ExponentialFamily("gamma"))([1, 0]), r"0 at position \[1, 0\]"),
        (lambda: ExponentialFamily("cauchy"), "one of"),
        (lambda: ProbabilityProduct()([[1, -1]]), "holds -1"),
        (lambda: GAUSSIAN([([0, 0], np.ones((2, 2)))]), "not positive definite"),
        (lambda: GAUSSIAN([([0, 0], np.tri(2))]), "not symmetric"),
        (lambda: GAUSSIAN([([0, 0], [1, 1])]), "np.diag"),
        (lambda: GAUSSIAN([(0, 1)], [([0, 0], np.eye(2))]), r"shape \(2,\)"),
        (lambda: GAUSSIAN(np.eye(3)), "pairs"),
    ],
)
def test_bad_input_is_refused_by_name(call, cause):
    with pytest.raises(ko.InputError, match=cause):
        call()
