"""A study's encoding as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from bagmc.errors import InputError, suggestion
from bagmc.io.column import Column
from bagmc.preprocessing.encoders.tfidf import MAX_FEATURES, fit_vectorizer
from bagmc.preprocessing.encoding import ENCODINGS, Encoded, EncodingRule, encoded_matrix, fit_rule
from bagmc.preprocessing.vectors import distinct_texts, encode_vectors


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turns the DataFrame that `bagmc.read` returns into the numbers that a study trains on.

    A missing number becomes the training median, a column of type `category` is encoded, and a
    column of strings is a text, which becomes TF-IDF. New frames are matched by column name.

    Parameters
    ----------
    encoding : "onehot" or "ordinal"
    max_features : int
        The most words that a text's vocabulary may have.
    """

    def __init__(self, encoding: str = "onehot", max_features: int = MAX_FEATURES) -> None:
        self.encoding = encoding
        self.max_features = max_features

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        if self.encoding not in ENCODINGS:
            hint = suggestion(str(self.encoding), ENCODINGS)
            raise InputError(f"There is no encoding {self.encoding!r}. {hint}")
        if not isinstance(X, pd.DataFrame) or X.empty:
            raise InputError("X must be a DataFrame with rows and columns, as bagmc.read returns.")
        columns = {name: _column(values, _kind(values)) for name, values in X.items()}
        self._kinds = {name: column.kind for name, column in columns.items()}
        self._rules = {name: self._fit_rule(column) for name, column in columns.items()}
        self._names = [name for part in self._encode(X.iloc[:1]) for name in part.names]
        self.feature_names_in_, self.n_features_in_ = X.columns.to_numpy(object), X.shape[1]
        return self

    def transform(self, X: pd.DataFrame) -> np.ndarray:
        check_is_fitted(self)
        for name in self._rules:
            if name not in getattr(X, "columns", ()):
                raise InputError(f"X has no column {name!r}: give a DataFrame like the first.")
        return encoded_matrix(self._encode(X), np.arange(len(X)))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array(self._names, object)

    def _fit_rule(self, column: Column) -> EncodingRule:
        if column.kind == "text":
            return _TfidfRule(column, self.max_features)
        return fit_rule(column, np.arange(len(column.values)), self.encoding)

    def _encode(self, X: pd.DataFrame) -> list[Encoded]:
        return [
            rule.apply(_column(X[name], self._kinds[name])) for name, rule in self._rules.items()
        ]


class _TfidfRule:
    def __init__(self, column: Column, max_features: int) -> None:
        self.vectorizer = fit_vectorizer(column.strings(), max_features, f"Column {column.name!r}")

    def apply(self, column: Column) -> Encoded:
        vectors = self.vectorizer.transform(distinct_texts(column)).toarray()
        return encode_vectors(column, vectors, self.vectorizer.get_feature_names_out())


def _kind(values: pd.Series) -> str:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return "categorical"
    return "numeric" if pd.api.types.is_numeric_dtype(values) else "text"


def _column(values: pd.Series, kind: Any) -> Column:
    name = str(values.name)
    if kind != "numeric":
        codes, categories = pd.factorize(values)
        return Column(name, kind, codes, [str(category) for category in categories])
    try:
        return Column(name, kind, values.to_numpy(float, na_value=np.nan))
    except (TypeError, ValueError) as error:
        raise InputError(f"Column {name!r} must hold numbers, as in training: {error}") from None
