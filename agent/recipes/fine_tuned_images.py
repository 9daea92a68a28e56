"""A pretrained image model, fine-tuned with augmentation and averaged over flips."""

import numpy as np
import pandas as pd
import torch

from agent.contract import Context, Model, Params
from agent.features import columns
from agent.features.media_extractors import decoded, embedded, normalised, pretrained
from agent.features.networks import VIEWS, augmented, fit_network
from agent.features.training import prepare

VERSION = 1
FAMILY = "media"
COST = (20000.0, 0.9)
PARAMS = {
    "backbone": "microsoft/resnet-50",
    "side": 224,
    "epochs": 4,
    "learning_rate": 0.0002,
    "flips": "mirror",
}
SPACE = {
    "side": ("choice", 140, 224, 336),
    "epochs": ("int", 2, 12),
    "learning_rate": ("log", 0.00001, 0.0005),
    "flips": ("choice", "none", "mirror", "any"),
}
NEEDS = {
    "modalities": ["image", "audio"],
    "packages": ["torch", "transformers"],
    "weights": ["backbone"],
    "files": True,
    "gpu": True,
}


def fit(rows: pd.DataFrame, target: np.ndarray, params: Params, context: Context) -> Model:
    prepare(context)

    def read(some: pd.DataFrame, view: int | None) -> list[torch.Tensor]:
        pictures = normalised(decoded(columns.paths(some), params["side"]))
        return [augmented(pictures, view, params["flips"])]

    return fit_network(
        pretrained(context.weights[params["backbone"]]), embedded, read, rows, target, context,
        views=VIEWS[params["flips"]], head_pace=0.001 / params["learning_rate"],
        epochs=params["epochs"], size=32, rate=params["learning_rate"],
    )  # fmt: skip
