"""Takes a straight trend in time out of the target, and carries it on, damped, into the future."""

import numpy as np
import pandas as pd

from agent.contract import Context, Fit, Model, Predictor
from agent.features import columns

VERSION = 1
FAMILY = "target"
COST = (1.0,)
NEEDS = {"splits": ["time"], "kinds": ["date"], "problems": ["regression"]}

_DAMPING = 0.5  # trends seldom go on at full strength


def wrap(inner: Fit, rows: pd.DataFrame, target: np.ndarray, context: Context) -> Model:
    if not (dates := columns.dates(rows)):  # a move that selects columns may have dropped them
        return inner(rows, target, context)
    name = next((name for name in dates if name in context.time_columns), dates[0])
    days = columns.days(rows[name])
    latest = np.nanmax(days)
    ages = np.nan_to_num(days - latest)
    centred = ages - ages.mean()
    slope = centred @ target / (centred @ centred + 1e-9)
    model = inner(rows, target - ages[:, None] * slope, context)

    def predict(new: pd.DataFrame) -> np.ndarray:
        ahead = np.nan_to_num(columns.days(new[name]) - latest)
        trend = np.where(ahead > 0, _DAMPING * ahead, ahead)[:, None] * slope
        return model.predict(new).reshape(len(new), -1) + trend

    return Predictor(predict)
