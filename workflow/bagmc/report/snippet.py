"""The few lines of Python that fit the advised model on a user's file."""

from bagmc.config.study import Recipe
from bagmc.datasets.settings import Dataset
from bagmc.learners import registry
from bagmc.learners.settings import Learner
from bagmc.preprocessing.settings import TextEncoder

_SCALERS = {"minmax": "MinMaxScaler", "standard": "StandardScaler", "robust": "RobustScaler"}


def snippet(
    dataset: Dataset, recipe: Recipe, size: int | None, columns: list[str] | None
) -> str | None:
    """Return a script that leaves a fitted `model`: an ensemble of `size`, or else one model.

    There is none where the data is not a local file, or its texts are not encoded by TF-IDF.
    """
    encoder = (recipe.encoder or TextEncoder("tfidf")) if dataset.reading.text is not None else None
    if not dataset.path or (encoder and encoder.name != "tfidf"):
        return None
    options = {
        key: value
        for key, value in vars(dataset.reading).items()
        if key != "test_sheet" and value not in (None, [])
    }
    lines = ["X, y = " + _call("bagmc.read", repr(dataset.path), **{"target": None} | options)]
    if columns is not None:
        lines.append(f"X = X[{columns!r}]  # as selected on the first split")
    encoding = {"encoding": recipe.encoding} | (encoder.options if encoder else {})
    steps = [_call("bagmc.TableEncoder", **encoding)]
    model, imports = _model(recipe.learner, size)
    imports.append("from sklearn.pipeline import make_pipeline")
    if scaler := _SCALERS.get(recipe.scaling):
        imports.append(f"from sklearn.preprocessing import {scaler}")
        steps.append(f"{scaler}()")
    lines += ["model = make_pipeline(", *(f"    {step}," for step in [*steps, model]), ")"]
    return "\n".join(["import bagmc", *sorted(set(imports)), "", *lines, "model.fit(X, y)"])


def _model(learner: Learner, size: int | None) -> tuple[str, list[str]]:
    """Return the expression that constructs the model, and the import lines that it needs."""
    entry, parameters = registry.look_up(learner)
    ensemble = {"n_estimators": size, "random_state": 0}
    if size and entry.backend == registry.TREES:
        return _call("bagmc.BaggedTreesClassifier", **ensemble, **parameters), []
    module, _, name = entry.estimator.rpartition(".")
    single, imports = _call(name, **parameters), [f"from {module} import {name}"]
    if size is None:
        return single, imports
    imports.append("from sklearn.ensemble import BaggingClassifier")
    return _call("BaggingClassifier", single, **ensemble), imports


def _call(function: str, /, *arguments: str, **options: object) -> str:
    keywords = [f"{key}={_literal(value)}" for key, value in options.items()]
    return f"{function}({', '.join([*arguments, *keywords])})"


def _literal(value: object) -> str:
    return 'float("inf")' if value == float("inf") else repr(value)
