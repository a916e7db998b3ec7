"""The Fisher kernel: samples are alike if they would pull a model's parameters the same way."""

import copy
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from kernelopt.core.checks import check_choice, check_number
from kernelopt.core.errors import InputError
from kernelopt.core.typing import Indices, Matrix, Vector
from kernelopt.kernels.base import Kernel
from kernelopt.kernels.generative.information import Information
from kernelopt.kernels.generative.mixture import Mixture
from kernelopt.kernels.generative.rows import as_rows
from kernelopt.kernels.tiles import Samples
from kernelopt.kernels.vectors import Linear


@dataclass(frozen=True, eq=False)
class Scored:
    """Scores, as the outer kernel prepared them, and what was fitted to the training samples."""

    scores: Samples
    model: Any
    information: Information | None

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, index: slice | Indices) -> "Scored":
        return replace(self, scores=self.scores[index])


@dataclass(repr=False)
class Fisher(Kernel):
    """k(x, z) = U(x)' F^-1 U(z), where the score U(x) is the gradient of log P(x | parameters).

    Parameters
    ----------
    model
        An `HMM`, a `ProfileHMM`, an `ExponentialFamily` or scikit-learn's `GaussianMixture`. One
        that is not yet fitted is fitted, as a copy, to the training samples. Or a model of your
        own: a function from samples to scores, one row a sample, or an object with that function
        as its `fisher_scores` method.
    information
        "identity" takes F = I. "empirical" takes the mean of U U' over the training samples.
    shrinkage
        How far the empirical F is moved towards its own diagonal, from 0 to 1. Some is needed
        unless samples far outnumber parameters. At 0, the inverse is a pseudo-inverse.
    kernel
        What to apply to the vectors F^(-1/2) U(x) in place of the inner product, such as `RBF`.
    """

    model: Any
    information: Literal["identity", "empirical"] = "identity"
    shrinkage: float = 0.01
    kernel: Kernel = field(default_factory=Linear)

    def __post_init__(self) -> None:
        if isinstance(self.model, type) or not (
            _can_score(self.model) or hasattr(self.model, "fit")
        ):
            raise InputError(
                "model must be a model such as HMM(states=4), or a function from samples to "
                f"their scores; got {self.model!r:.60}."
            )
        check_choice("information", self.information, ["identity", "empirical"])
        check_number("shrinkage", self.shrinkage, at_least=0)
        if self.shrinkage > 1:
            raise InputError(f"shrinkage must lie between 0 and 1; got {self.shrinkage!r}.")

    @property
    def is_psd(self) -> bool:
        return self.kernel.is_psd

    @property
    def takes_table(self) -> bool:
        # The outer kernel has no say: it sees scores, not samples.
        return hasattr(self.model, "covariance_type")

    def prepare(self, X: Any, training: Scored | None = None) -> Scored:
        self.refuse_views(X)
        model = _fitted(self.model, X) if training is None else training.model
        scores = _scores(model, X)
        if training is not None:
            information = training.information
        else:
            empirical = self.information == "empirical"
            information = Information.of(scores, self.shrinkage) if empirical else None
        if information is not None:
            scores = information.whiten(scores)
        earlier = None if training is None else training.scores
        return Scored(self.kernel.prepare(scores, earlier), model, information)

    def block(self, left: Scored, right: Scored) -> Matrix:
        return self.kernel.block(left.scores, right.scores)

    def diagonal(self, samples: Scored) -> Vector:
        return self.kernel.diagonal(samples.scores)

    def multiply(self, left: Scored, right: Scored, coef: Vector) -> Vector:
        return self.kernel.multiply(left.scores, right.scores, coef)

    def features(self, samples: Scored) -> Matrix | None:
        return self.kernel.features(samples.scores)

    def __repr__(self) -> str:
        shown = [getattr(self.model, "__name__", None) or repr(self.model)]
        if self.information != "identity":
            shown.append(f"information={self.information!r}, shrinkage={self.shrinkage!r}")
        if self.kernel != Linear():
            shown.append(f"kernel={self.kernel!r}")
        return f"Fisher({', '.join(shown)})"


def _is_mixture(model: Any) -> bool:
    return hasattr(model, "precisions_cholesky_")


def _can_score(model: Any) -> bool:
    return hasattr(model, "fisher_scores") or _is_mixture(model) or callable(model)


def _fitted(model: Any, X: Any) -> Any:
    """Return a model that can score, and that later changes to the caller's do not reach."""
    ready = model if callable(model) else copy.deepcopy(model)
    if not _can_score(ready):
        # kernel(X) and kernel(X_new, X) each fit the model, and must get the same one.
        if getattr(ready, "random_state", 0) is None:
            ready.random_state = 0
        ready = ready.fit(X)
    if not _can_score(ready):
        raise InputError(
            f"{model!r:.60} gives no Fisher scores, even when fitted. Pass a function that "
            "returns the gradient of the log-likelihood for each sample."
        )
    return Mixture.of(ready) if _is_mixture(ready) else ready


def _scores(model: Any, X: Any) -> Matrix:
    scores = as_rows("The model's result", getattr(model, "fisher_scores", model)(X))
    count = X.shape[0] if hasattr(X, "shape") else len(X)
    if len(scores) != count:
        raise InputError(
            f"The model must give one row of scores for each of the {count} samples; it gave "
            f"{len(scores)} rows."
        )
    return scores
