"""Importances from XGBoost, apart so that its version concerns only the recipes that use it."""

import numpy as np
from xgboost import XGBClassifier


def gains(x: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    """Return each column's total gain, which unlike the mean gain can be summed over columns."""
    present, labels = np.unique(y, return_inverse=True)
    if len(present) == 1:
        return np.zeros(x.shape[1])
    model = XGBClassifier(importance_type="total_gain", random_state=seed, n_jobs=1)
    return model.fit(x, labels).feature_importances_
