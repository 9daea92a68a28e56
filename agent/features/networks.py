"""Networks that read a row's picture or text, and join in its other columns at the end."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import nn

from agent.contract import Context, Model, Predictor
from agent.features import cache
from agent.features.encoders import DenseEncoder
from agent.features.training import Batches, Outputs, outputs, train

# Gives a body's inputs for some rows. The view is None in training, and else counts from 0.
Reader = Callable[[pd.DataFrame, int | None], list[torch.Tensor]]
_PREDICTED_AT_ONCE = 32


class _Joined(nn.Module):
    def __init__(self, body: nn.Module, embed: Callable[..., Any], head: nn.Module) -> None:
        super().__init__()
        self.body, self.embed, self.head = body, embed, head

    def forward(self, side: torch.Tensor, *inputs: torch.Tensor) -> torch.Tensor:
        # Predictions keep full precision, or many rows would tie.
        halved = self.training and side.is_cuda and torch.cuda.is_bf16_supported(False)
        with torch.autocast(side.device.type, torch.bfloat16, enabled=halved):
            vectors = self.embed(self.body, *inputs)
        return self.head(torch.cat([vectors.float(), side], 1))


def fit_network(
    body: nn.Module, embed: Callable[..., Any], read: Reader,
    rows: pd.DataFrame, target: np.ndarray, context: Context,
    *, views: int = 1, head_pace: float = 1, **schedule: Any,
) -> Model:  # fmt: skip
    """`embed(body, *inputs)` gives a vector for each row. Predictions average over `views`."""
    encode, finish = DenseEncoder(rows), Outputs(target, context)

    def batches(table: pd.DataFrame, view: int) -> Batches:
        side = torch.from_numpy(0.3 * encode(table))
        return lambda index, training: [
            side[index],
            *read(table.take(index), None if training else view),
        ]

    given = batches(rows, 0)
    side, *inputs = given(np.arange(2), False)
    with torch.no_grad():
        inputs = [tensor.to(context.device) for tensor in inputs]
        width = embed(body.eval().to(context.device), *inputs).shape[1]
    head = nn.Sequential(nn.Dropout(0.1), nn.Linear(width + side.shape[1], target.shape[1]))
    for parameter in head.parameters():
        nn.init.zeros_(parameter)
        parameter.pace = head_pace
    network = _Joined(body, embed, head)
    train(network, given, finish.loss(target), len(rows), context, **schedule)

    def predict(new: pd.DataFrame) -> np.ndarray:
        network.to(cache.device())
        every = np.arange(len(new))
        found = [outputs(network, batches(new, v), every, _PREDICTED_AT_ONCE) for v in range(views)]
        network.cpu()
        return np.mean(list(map(finish, found)), axis=0)

    return Predictor(predict)


VIEWS = {"none": 1, "mirror": 2, "any": 4}


def augmented(pictures: torch.Tensor, view: int | None, flips: str) -> torch.Tensor:
    """One of the VIEWS; or for training a random one, shifted and brightened."""
    if view is not None:
        return pictures.flip([(), (3,), (2,), (2, 3)][view])
    side, each = pictures.shape[3], pictures[:, :1, :1, :1]
    for axis in (3, 2)[: VIEWS[flips] // 2]:
        pictures = torch.where(torch.rand_like(each) < 0.5, pictures.flip(axis), pictures)
    reach = side // 12
    top, left = torch.randint(2 * reach + 1, (2,)).tolist()
    padded = nn.functional.pad(pictures, (reach,) * 4, mode="reflect")
    shifted = padded[:, :, top : top + side, left : left + side]
    return shifted * (1 + 0.1 * torch.randn_like(each)) + 0.1 * torch.randn_like(each)
