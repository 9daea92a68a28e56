"""Opens images and sounds, one at a time. Importing this is cheap."""

from pathlib import Path, PurePath
from typing import IO, TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from PIL.Image import Image

_SOUNDS = (".wav", ".flac", ".aif", ".aiff", ".ogg", ".mp3")
_IMAGES = (".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".gif", ".bmp", ".dcm")
# Where a row has its file in several formats, the earliest here is taken.
SUFFIXES = (*_SOUNDS, *_IMAGES)
TILE = 32  # the side of the squares in which an image's pixels are sampled
_LONGEST_SECONDS = 30


def media_kind(name: str) -> str:
    suffix = PurePath(name).suffix.lower()
    return "audio" if suffix in _SOUNDS else "image" if suffix in _IMAGES else "file"


def picture(path: str, side: int) -> np.ndarray:
    """RGB bytes, `side` square. A sound gives its spectrogram, and an unreadable file grey."""
    from PIL import Image

    try:
        if media_kind(path) == "audio":
            image = Image.fromarray((255 * spectrogram(path, side, side)).astype(np.uint8))
        else:
            image = _opened(Path(path), side)
        return np.asarray(image.convert("RGB").resize((side, side), Image.Resampling.BICUBIC))
    except Exception:  # decoders raise many unrelated types
        return np.full((side, side, 3), 128, np.uint8)


def dimensions(path: str) -> tuple[int, int]:
    """The width and height, as stored. An unreadable file is one pixel."""
    from PIL import Image

    try:
        with _opened(Path(path)) if path.lower().endswith(".dcm") else Image.open(path) as image:
            return image.size
    except Exception:
        return 1, 1


def grey_levels(file: Path | IO[bytes]) -> np.ndarray:
    """At full size, from 0 to 1."""
    return np.asarray(_opened(file).convert("L"), np.float32) / 255


def sound(path: str) -> tuple[np.ndarray, int]:
    """The first 30 s in mono, and the rate. An unreadable file is silence."""
    import soundfile

    try:
        with soundfile.SoundFile(path) as file:
            rate = file.samplerate
            wave = file.read(_LONGEST_SECONDS * rate, "float32", always_2d=True).mean(axis=1)
    except Exception:
        wave, rate = np.zeros(0, np.float32), 16_000
    return np.pad(np.nan_to_num(wave), (0, max(0, rate // 8 - len(wave)))), rate


def spectrogram(path: str, bands: int, frames: int) -> np.ndarray:
    """The top 70 dB as 0 to 1, over the whole clip and up to its own highest frequency."""
    wave, rate = sound(path)
    window = min(max(128, rate // 32), len(wave))
    steps = frames * max(1, round(2 * len(wave) / window / frames))
    starts = np.linspace(0, len(wave) - window, steps).astype(int)
    pieces = wave[starts[:, None] + np.arange(window)] * np.hanning(window)
    power = (np.abs(np.fft.rfft(pieces)) ** 2).reshape(frames, -1, window // 2 + 1).mean(axis=1)
    pitch = np.log1p(np.linspace(0, 8, power.shape[1])) / np.log(9) * (bands + 1)  # much as mels
    filters = (1.2 - np.abs(pitch - np.arange(1, bands + 1)[:, None])).clip(0)
    decibels = 10 * np.log10(filters @ power.T + 1e-12)
    return (1 + (decibels - decibels.max()) / 70).clip(0)


def _opened(file: Path | IO[bytes], side: int | None = None) -> "Image":
    from PIL import Image, ImageOps

    if isinstance(file, Path) and file.suffix.lower() == ".dcm":
        import pydicom

        scan = pydicom.dcmread(file)
        values = scan.pixel_array[0] if int(scan.get("NumberOfFrames", 1)) > 1 else scan.pixel_array
        inverted = scan.get("PhotometricInterpretation") == "MONOCHROME1"
        return Image.fromarray(255 - _as_bytes(values) if inverted else _as_bytes(values))
    with Image.open(file) as image:
        if side:
            image.draft("RGB", (side, side))  # a large JPEG decodes at a fraction of its size
        upright = ImageOps.exif_transpose(image)
    deep = upright.mode.startswith(("I", "F"))
    return Image.fromarray(_as_bytes(np.asarray(upright))) if deep else upright


def _as_bytes(values: np.ndarray) -> np.ndarray:
    if values.dtype == np.uint8:
        return values
    low, high = float(values.min()), float(values.max())
    return (255 * (values - low) / (high - low or 1)).astype(np.uint8)
