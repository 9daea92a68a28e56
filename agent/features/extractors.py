"""Label-free features. Each input's row depends on that input alone, so rows can be cached."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from agent.features import media_extractors as media

SENTENCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_BUCKETS = 2**20
# Character n-grams of a whole document cost much and add little to those of its start.
_MAX_CHARACTERS = 2000


def _hashed(texts: Sequence[str], **options: Any) -> Any:
    from sklearn.feature_extraction.text import HashingVectorizer

    return HashingVectorizer(
        n_features=_BUCKETS, alternate_sign=False, norm=None, dtype=np.float32, **options
    ).transform(texts)


def words(texts: Sequence[str], weights: Mapping[str, Path]) -> Any:
    return _hashed(texts, ngram_range=(1, 2), token_pattern=r"\w+|[^\w\s]")


def characters(texts: Sequence[str], weights: Mapping[str, Path]) -> Any:
    starts = [text[:_MAX_CHARACTERS] for text in texts]
    return _hashed(starts, analyzer="char", ngram_range=(2, 5), lowercase=False)


def sentences(texts: Sequence[str], weights: Mapping[str, Path]) -> Any:
    model = _sentence_model(weights[SENTENCE_MODEL])
    return model.encode(list(texts), batch_size=16, show_progress_bar=False)


@cache
def _sentence_model(folder: Path) -> Any:
    from sentence_transformers import SentenceTransformer

    from agent.features.cache import device

    model = SentenceTransformer(str(folder), device=device(), local_files_only=True)
    model.max_seq_length = 128
    return model


@dataclass(frozen=True)
class Extractor:
    function: Callable[[Sequence[str], Mapping[str, Path]], Any]
    seconds: float  # for a million characters or a thousand files, on the reference machine
    weights: str = ""  # the pretrained model that it runs, with torch
    reads_files: bool = False


def _backbone(name: str, side: int, seconds: float) -> Extractor:
    return Extractor(partial(media.backbone, name, side), seconds, name, reads_files=True)


EXTRACTORS: Mapping[str, Extractor] = {
    "words": Extractor(words, 0.4),
    "characters": Extractor(characters, 1.6),
    "sentences": Extractor(sentences, 60, SENTENCE_MODEL),
    "thumbnails": Extractor(media.thumbnails, 0.6, reads_files=True),
    "sizes": Extractor(media.sizes, 0.1, reads_files=True),
    "outlines": Extractor(media.outlines, 0.8, reads_files=True),
    "spectra": Extractor(media.spectra, 1.5, reads_files=True),
    "whisper": Extractor(media.whisper, 30, media.WHISPER, reads_files=True),
    "dinov2_84": _backbone(media.DINO, 84, 22),
    "dinov2_126": _backbone(media.DINO, 126, 45),
    "dinov2_224": _backbone(media.DINO, 224, 150),
    "resnet50_224": _backbone(media.RESNET, 224, 110),
}
