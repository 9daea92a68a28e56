"""Adds the width, height and aspect of each row's image, which resizing hides from other models."""

import numpy as np
import pandas as pd

from agent.contract import Context, Fit, Model
from agent.features import cache, columns
from agent.features.adding import named, with_columns

VERSION = 1
FAMILY = "derive"
COST = (1.05,)
NEEDS = {"kinds": ["image"], "features": ["sizes"]}


def wrap(inner: Fit, rows: pd.DataFrame, target: np.ndarray, context: Context) -> Model:
    return with_columns(
        inner, rows, target, context,
        lambda new: named("image size", cache.features("sizes", columns.paths(new))),
    )  # fmt: skip
