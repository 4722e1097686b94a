"""The backend for any classifier with scikit-learn's interface."""

import inspect
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
import sklearn
from scipy.sparse import csr_array
from sklearn.base import is_classifier
from sklearn.utils import get_tags
from threadpoolctl import ThreadpoolController

from bagmc.errors import InputError, suggestion
from bagmc.learners.bootstrap import bootstrap_rows
from bagmc.learners.parallel import parallel_map
from bagmc.learners.pool import vote_type

# Word counts are this wide and this empty, and train many times faster as sparse rows.
_SPARSE_FROM_COLUMNS = 256
_SPARSE_UNDER_DENSITY = 0.05
_INTERRUPTED = "Training interrupted by user"


class Trainer:
    """Trains members of the classifier `settings["estimator"]` on one table.

    It has nothing to prepare, and so no use for `threads` until it is asked for votes.
    """

    def __init__(
        self, settings: dict, x: np.ndarray, y: np.ndarray, classes: int, threads: int = 1
    ) -> None:
        self.blueprint = _Blueprint(settings["estimator"], settings["parameters"])
        self._x, self._y, self._classes = x, y, classes

    def votes(
        self,
        test_x: np.ndarray,
        seeds: np.ndarray,
        *,
        threads: int = 1,
        bootstrap: bool = True,
        columns: np.ndarray | None = None,
    ) -> np.ndarray:
        """Return the class that each member gives each test row."""
        x = self._x
        if columns is not None:
            x, test_x = x.take(columns, axis=1), test_x.take(columns, axis=1)
        if self.blueprint.takes_sparse and _is_sparse(x):
            x, test_x = _sparse_rows(x), _sparse_rows(test_x)
        member = _Member(self.blueprint, x, self._y, test_x, vote_type(self._classes), bootstrap)
        votes = parallel_map(member.vote, [int(seed) for seed in seeds], threads)
        return np.array(votes, member.vote_type).reshape(len(seeds), test_x.shape[0])


def _is_sparse(x: np.ndarray) -> bool:
    return bool(
        x.shape[1] >= _SPARSE_FROM_COLUMNS
        and np.count_nonzero(x != 0) < _SPARSE_UNDER_DENSITY * x.size
    )


def _sparse_rows(x: np.ndarray) -> csr_array:
    """Return `csr_array(x)`, several times sooner."""
    cells = np.flatnonzero(x != 0)
    places = np.array(np.divmod(cells, x.shape[1]), np.int32)
    return csr_array((x.take(cells), tuple(places)), shape=x.shape)


class _Blueprint:
    """Constructs a classifier afresh for each member, with the member's own random state."""

    def __init__(self, path: str, parameters: dict) -> None:
        self.path = path
        self.proven = False
        """Whether a fit has accepted the parameters, which then need no more checking."""
        self._construct = _import(path)
        self._parameters = parameters
        example = self._example()
        self.takes_sparse = get_tags(example).input_tags.sparse
        settings = example.get_params()
        named = {key: key.rpartition("__")[2] for key in settings}
        self._seeded = [key for key in settings if named[key] == "random_state"]
        self._imposed = {key: 1 for key in settings if named[key] == "n_jobs" and settings[key]}
        if "copy_X" in settings:
            self._imposed["copy_X"] = False  # A member's sample is already its own copy.

    def _example(self) -> Any:
        accepted = inspect.signature(self._construct).parameters
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
            for key in self._parameters:
                if key not in accepted:
                    raise InputError(
                        f"Learner {self.path} has no parameter {key!r}. {suggestion(key, accepted)}"
                    )
        try:
            example = self._construct(**self._parameters)
        except TypeError as error:
            raise InputError(f"Learner {self.path} cannot be constructed: {error}") from error
        if not (hasattr(example, "__sklearn_tags__") and is_classifier(example)):
            raise InputError(
                f"Learner {self.path} is not a scikit-learn classifier. A class of your own must "
                "inherit from ClassifierMixin and BaseEstimator, in that order."
            )
        return example

    def build(self, seed: int) -> Any:
        # For a classifier that takes no random state, and draws from NumPy's global one.
        np.random.seed(seed % 2**32)
        model = self._construct(**self._parameters)
        states = {key: (seed + index) % 2**32 for index, key in enumerate(self._seeded)}
        return model.set_params(**states, **self._imposed)


def _import(path: str) -> Callable[..., Any]:
    module_name, _, name = path.rpartition(".")
    try:
        module = import_module(module_name)
    except (ImportError, SyntaxError) as error:
        raise InputError(f"Learner {path} cannot be imported: {error}") from error
    if not callable(construct := getattr(module, name, None)):
        names = [key for key in dir(module) if key[0] != "_" and callable(getattr(module, key))]
        raise InputError(f"Module {module_name} has no learner {name!r}. {suggestion(name, names)}")
    return construct


@cache
def _thread_pools(learner: str) -> ThreadpoolController:
    """Find the loaded thread pools, which is slow, once after each learner is imported."""
    return ThreadpoolController()


@contextmanager
def _interruptible() -> Iterator[None]:
    """Let Ctrl-C through. MLPClassifier would only warn, and pass off a half-trained network."""
    with warnings.catch_warnings():
        warnings.filterwarnings("error", _INTERRUPTED, UserWarning)
        try:
            yield
        except UserWarning as warning:
            if str(warning).startswith(_INTERRUPTED):
                raise KeyboardInterrupt from None
            raise


@dataclass
class _Member:
    blueprint: _Blueprint
    x: Any
    y: np.ndarray
    test_x: Any
    vote_type: np.dtype
    bootstrap: bool

    def vote(self, seed: int) -> np.ndarray:
        rows = bootstrap_rows(seed, len(self.y)) if self.bootstrap else np.arange(len(self.y))
        # Some classifiers insist on classes 0, 1, 2 …, and a sample may miss one.
        present, y = np.unique(self.y[rows], return_inverse=True)
        if len(present) == 1:
            return np.full(self.test_x.shape[0], present[0], self.vote_type)
        with (
            _interruptible(),
            _thread_pools(self.blueprint.path).limit(limits=1),
            sklearn.config_context(
                assume_finite=True, skip_parameter_validation=self.blueprint.proven
            ),
        ):
            try:
                model = self.blueprint.build(seed).fit(self.x[rows], y)
                predicted = model.predict(self.test_x.copy())
            except (ValueError, TypeError) as error:
                raise InputError(
                    f"Learner {self.blueprint.path} failed on {len(rows):,} training rows: {error}"
                ) from error
        self.blueprint.proven = True
        return present[self._checked(np.ravel(predicted), len(present))].astype(self.vote_type)

    def _checked(self, predicted: np.ndarray, classes: int) -> np.ndarray:
        """As an index, an outlier's -1 or a probability would pass for a class."""
        if len(predicted) != self.test_x.shape[0] or not {*predicted.tolist()} <= {*range(classes)}:
            raise InputError(
                f"Learner {self.blueprint.path} must predict, for each row, one of the classes "
                "that it was trained on."
            )
        return predicted.astype(np.intp)
