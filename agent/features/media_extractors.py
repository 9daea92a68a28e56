"""Label-free features of images and sounds. Each takes paths, and the folders of the weights."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from agent.features.media import dimensions, media_kind, picture, sound, spectrogram

DINO, RESNET, WHISPER = "facebook/dinov2-small", "microsoft/resnet-50", "openai/whisper-tiny"
THUMBNAIL = 32
_BATCH, _GPU_BATCH = 16, 64
_WHISPER_RATE, _WHISPER_FRAMES = 16_000, 50  # in a second


def thumbnails(paths: Sequence[str], weights: Mapping[str, Path]) -> np.ndarray:
    return np.stack([picture(path, THUMBNAIL) for path in paths])


def sizes(paths: Sequence[str], weights: Mapping[str, Path]) -> np.ndarray:
    """The logarithms of the width, the height and their ratio."""
    width, height = np.log(list(map(dimensions, paths))).T
    return np.column_stack([width, height, width - height])


def outlines(paths: Sequence[str], weights: Mapping[str, Path]) -> np.ndarray:
    """Colours, layout and edges; or a sound's bands and their course. It needs no weights."""
    pictures = thumbnails(paths, weights).astype(np.float32) / 255
    count, grey = len(paths), pictures.mean(axis=3)
    down, across = np.gradient(grey, axis=(1, 2))
    strength, angle = np.hypot(down, across), np.arctan2(down, across)
    edges = np.stack([strength * np.cos(angle - a * np.pi / 4) ** 4 for a in range(4)], axis=3)

    def pooled(values: np.ndarray, cells: int) -> np.ndarray:
        side = THUMBNAIL // cells
        return values.reshape(count, cells, side, cells, side, -1).mean(axis=(2, 4))

    def spread(values: np.ndarray) -> np.ndarray:
        shares = (0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 1)
        return np.quantile(values, shares, axis=(1, 2)).swapaxes(0, 1)

    tints = pictures - grey[..., None]
    parts = [pooled(grey, 8), pooled(tints, 2), pooled(edges, 4) ** 0.5]
    parts += [spread(pictures), spread(tints), spread(edges)]
    return np.hstack([part.reshape(count, -1) for part in parts], dtype=np.float32)


def spectra(paths: Sequence[str], weights: Mapping[str, Path]) -> np.ndarray:
    """Each band's level, peak and changes over a clip, wherever in it they come."""
    bands = np.stack([spectrogram(path, 64, 64) for path in paths])
    lifted = bands - np.median(bands, axis=2, keepdims=True)
    changes = np.abs(np.diff(bands, axis=2))
    parts = [bands.mean(2), bands.std(2), bands.max(2), lifted.max(2), changes.mean(2)]
    return np.hstack(parts, dtype=np.float32)


def backbone(name: str, side: int, paths: Sequence[str], weights: Mapping[str, Path]) -> np.ndarray:
    import torch

    model, found = _on_device(weights[name]), []
    size = _BATCH if model.device.type == "cpu" else _GPU_BATCH
    for start in range(0, len(paths), size):
        pictures = normalised(decoded(paths[start : start + size], side))
        with torch.inference_mode():
            found.append(embedded(model, pictures).cpu().numpy())
    return np.vstack(found)


def whisper(paths: Sequence[str], weights: Mapping[str, Path]) -> np.ndarray:
    """Its encoder's states, over a whole clip and its thirds. Clips are not padded to 30 s."""
    import torch
    from scipy.signal import resample_poly

    encoder, listen, places = _whisper_encoder(weights[WHISPER])
    found = []
    for path in paths:
        wave, rate = sound(path if media_kind(path) == "audio" else "")
        # Calls far below speech are played faster, into the range that it knows.
        wave = resample_poly(wave, _WHISPER_RATE, rate if rate > 4000 else 4 * rate)
        heard = max(3, len(wave) * _WHISPER_FRAMES // _WHISPER_RATE)
        frames = min(len(places), heard + _WHISPER_FRAMES)
        encoder.config.max_source_positions = frames
        encoder.embed_positions = torch.nn.Embedding.from_pretrained(places[:frames])
        mels = listen(
            wave / (2 * np.abs(wave).max() + 1e-6), sampling_rate=_WHISPER_RATE,
            max_length=frames * _WHISPER_RATE // _WHISPER_FRAMES, return_tensors="pt",
        ).input_features  # fmt: skip
        with torch.inference_mode():
            states = encoder(mels.to(places.device), output_hidden_states=True).hidden_states
        early, last = states[2][0, :heard], states[-1][0, :heard]
        parts = [early.amax(0), last.mean(0), *(third.mean(0) for third in last.tensor_split(3))]
        found.append(torch.cat(parts).cpu().numpy())
    return np.stack(found)


def decoded(paths: Sequence[str], side: int) -> np.ndarray:
    """On as many threads as torch has been given."""
    import torch

    with ThreadPoolExecutor(torch.get_num_threads()) as decoders:
        return np.stack(list(decoders.map(partial(picture, side=side), paths)))


def normalised(pictures: np.ndarray) -> Any:
    """As ImageNet's models take them, on the job's device."""
    import torch

    from agent.features.cache import device

    levels = torch.tensor(pictures, device=device()) / 255
    centre, spread = levels.new_tensor([(0.485, 0.456, 0.406), (0.229, 0.224, 0.225)])
    return ((levels - centre) / spread).permute(0, 3, 1, 2)


def embedded(model: Any, pictures: Any) -> Any:
    """A convolutional model's pooled channels; or a transformer's class token and mean patch."""
    import torch

    states = model(pictures).last_hidden_state
    if states.ndim == 4:
        return states.mean((2, 3))
    return torch.cat([states[:, 0], states[:, 1:].mean(1)], 1)


def pretrained(folder: Path) -> Any:
    from transformers import AutoModel

    # Weights that were saved in half precision would stay so, and not train.
    return AutoModel.from_pretrained(folder, local_files_only=True, use_safetensors=True).float()


@cache
def _on_device(folder: Path) -> Any:
    from agent.features.cache import device

    return pretrained(folder).eval().to(device())


@cache
def _whisper_encoder(folder: Path) -> tuple[Any, Any, Any]:
    from transformers import AutoFeatureExtractor

    encoder = _on_device(folder).encoder
    listen = AutoFeatureExtractor.from_pretrained(folder, local_files_only=True)
    return encoder, listen, encoder.embed_positions.weight.detach()
