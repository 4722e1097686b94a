"""The few lines of Python that fit the advised model on a user's file."""

from collections import defaultdict

from bagmc.config.study import Recipe
from bagmc.datasets.settings import Dataset
from bagmc.learners import registry
from bagmc.learners.settings import Learner
from bagmc.preprocessing.settings import TextEncoder

_SCALERS = {"minmax": "MinMaxScaler", "standard": "StandardScaler", "robust": "RobustScaler"}
_ENCODERS = {
    "onehot": ("OneHotEncoder", 'handle_unknown="infrequent_if_exist", max_categories=100'),
    "ordinal": (
        "OrdinalEncoder",
        'handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-1',
    ),
}


class _Imports:
    def __init__(self) -> None:
        self._names: dict[str, set[str]] = defaultdict(set)

    def call(self, module: str, name: str, arguments: str = "") -> str:
        self._names[module].add(name)
        return f"{name}({arguments})"

    def lines(self) -> list[str]:
        return [
            f"from {module} import {', '.join(sorted(names))}"
            for module, names in sorted(self._names.items())
        ]


def snippet(
    dataset: Dataset, recipe: Recipe, size: int | None, columns: list[str] | None
) -> str | None:
    """Return a script that leaves a fitted `model`: an ensemble of `size`, or else one model.

    There is none where the data is not a local file, or its encoder is not scikit-learn's.
    """
    encoder = (recipe.encoder or TextEncoder("tfidf")) if dataset.reading.text is not None else None
    if not dataset.path or (encoder and encoder.name != "tfidf"):
        return None
    imports = _Imports()
    options = {
        key: value
        for key, value in vars(dataset.reading).items()
        if key != "test_sheet" and value not in (None, [])
    }
    arguments = ", ".join([repr(dataset.path), *_keywords({"target": None} | options)])
    lines = [f"X, y = bagmc.read({arguments})"]
    if columns is not None:
        lines.append(f"X = X[{columns!r}]  # as selected on the first split")
    lines += _encoding(imports, recipe.encoding, encoder)
    steps = ["encode"]
    if recipe.scaling != "none":
        steps.append(imports.call("sklearn.preprocessing", _SCALERS[recipe.scaling]))
    steps.append(_model(imports, recipe.learner, size))
    pipeline = imports.call("sklearn.pipeline", "make_pipeline", ", ".join(steps))
    lines += [f"model = {pipeline}", "model.fit(X, y)"]
    return "\n".join(["import bagmc", *imports.lines(), "", *lines])


def _encoding(imports: _Imports, encoding: str, encoder: TextEncoder | None) -> list[str]:
    parts = [
        ("fill", "number", "impute", "SimpleImputer", 'strategy="median", add_indicator=True'),
        ("code", "category", "preprocessing", *_ENCODERS[encoding]),
    ]
    if encoder:
        limit = f"max_features={encoder.options.get('max_features', 5000)}"
        parts.append(("count", "str", "feature_extraction.text", "TfidfVectorizer", limit))
    lines, pairs = [], ""
    for name, kind, module, *call in parts:
        lines.append(f"{name} = {imports.call(f'sklearn.{module}', *call)}")
        pairs += f'    ({name}, X.select_dtypes("{kind}").columns{"[0]" * (kind == "str")}),\n'
    arguments = f"\n{pairs}    sparse_threshold=0,\n"
    return [
        *lines,
        f"encode = {imports.call('sklearn.compose', 'make_column_transformer', arguments)}",
    ]


def _model(imports: _Imports, learner: Learner, size: int | None) -> str:
    resolved = registry.resolve(learner)
    ensemble = {"n_estimators": size, "random_state": 0}
    if size and resolved.backend == registry.TREES:
        return f"bagmc.BaggedTreesClassifier({', '.join(_keywords(ensemble | resolved.settings))})"
    import_line, single = registry.python_source(learner)
    imports.call(*import_line.split()[1::2])
    if size is None:
        return single
    arguments = ", ".join([single, *_keywords(ensemble)])
    return imports.call("sklearn.ensemble", "BaggingClassifier", arguments)


def _keywords(options: dict) -> list[str]:
    return [f"{key}={value!r}" for key, value in options.items()]
