"""What a pool is trained and tested on."""

from typing import NamedTuple

import numpy as np


class SplitData(NamedTuple):
    """The encoded rows and class numbers of one split into training and test rows."""

    train_x: np.ndarray
    train_y: np.ndarray
    test_x: np.ndarray
    test_y: np.ndarray
    train_rows: np.ndarray
    """Each training row's index in the table."""
    test_rows: np.ndarray
