"""scikit-learn's scalers. To add one, add it to `SCALERS` and its name to the schema."""

import numpy as np
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

from bagmc.preprocessing.matrices import column_blocks

SCALERS = {"minmax": MinMaxScaler, "standard": StandardScaler, "robust": RobustScaler}


def scale(scaling: str, train_x: np.ndarray, test_x: np.ndarray) -> None:
    """Scale both matrices in place, by what the training rows show."""
    for block in column_blocks(train_x):
        scaler = SCALERS[scaling](copy=False)
        train_x[:, block] = scaler.fit_transform(np.asfortranarray(train_x[:, block]))
        test_x[:, block] = scaler.transform(test_x[:, block])
