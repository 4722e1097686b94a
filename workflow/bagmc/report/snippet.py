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
    arguments = ", ".join([repr(dataset.path), *_keywords({"target": None} | options)])
    lines = [f"X, y = bagmc.read({arguments})"]
    if columns is not None:
        lines.append(f"X = X[{columns!r}]  # as selected on the first split")
    encoding = {"encoding": recipe.encoding} | (encoder.options if encoder else {})
    steps = [f"bagmc.TableEncoder({', '.join(_keywords(encoding))})"]
    model, imports = _model(recipe.learner, size)
    imports.append("from sklearn.pipeline import make_pipeline")
    if scaler := _SCALERS.get(recipe.scaling):
        imports.append(f"from sklearn.preprocessing import {scaler}")
        steps.append(f"{scaler}()")
    lines += ["model = make_pipeline(", *(f"    {step}," for step in [*steps, model]), ")"]
    return "\n".join(["import bagmc", *sorted(set(imports)), "", *lines, "model.fit(X, y)"])


def _model(learner: Learner, size: int | None) -> tuple[str, list[str]]:
    """Return the expression that constructs the model, and the import lines that it needs."""
    resolved = registry.resolve(learner)
    ensemble = {"n_estimators": size, "random_state": 0}
    if size and resolved.backend == registry.TREES:
        arguments = ", ".join(_keywords(ensemble | resolved.settings))
        return f"bagmc.BaggedTreesClassifier({arguments})", []
    import_line, single = registry.python_source(learner)
    if size is None:
        return single, [import_line]
    arguments = ", ".join([single, *_keywords(ensemble)])
    imports = [import_line, "from sklearn.ensemble import BaggingClassifier"]
    return f"BaggingClassifier({arguments})", imports


def _keywords(options: dict) -> list[str]:
    return [f"{key}={value!r}" for key, value in options.items()]
