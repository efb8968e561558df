"""Turns the engine's numbers into what they stand for: conditions, or text."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from liushui._base.native import core


class Decoder:
    def __init__(self, kind: core.ValueKind) -> None:
        self.is_condition = kind.is_condition
        self.texts = kind.texts
        if self.texts:
            self._codes = pd.Index([core.text_code(text) for text in self.texts])
            self._objects = np.array([*self.texts, None], dtype=object)

    def __call__(self, values: NDArray[np.float64]) -> NDArray[Any]:
        """A NaN is False in a condition, and None in text."""
        if self.is_condition:
            return np.abs(values) > 0
        if self.texts:
            places = self._codes.get_indexer(pd.Index(values.ravel()))
            return self._objects[places].reshape(values.shape)
        return values
