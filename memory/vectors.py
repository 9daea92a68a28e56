"""Embeddings, kept in the ledger by model and text, so that no text is embedded twice."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache

import numpy as np

from memory.embedder import Encoder, ModelUnavailable, chosen_model, encoder
from memory.ledger import AMONG, Ledger, listed
from memory.records import content_id
from memory.tables import storable

# Half precision moves a cosine by about 1e-4, and halves the size of a pack.
STORED = np.dtype("<f2")
# How long a run waits for the model's first download before it goes on without.
PATIENCE_SECONDS = 4.0
# An interrupted rebuild keeps what it has embedded, in steps of this many texts.
BATCH = 256


class Vectors:
    def __init__(self, ledger: Ledger) -> None:
        self.model = chosen_model()
        self.patience: float | None = PATIENCE_SECONDS
        # Told how many of a long backlog of texts are embedded, and of how many.
        self.progress: Callable[[int, int], None] = lambda done, total: None
        self._ledger = ledger
        self._encoder: Encoder | ModelUnavailable | None = None

    def of(self, texts: Sequence[str]) -> np.ndarray:
        """One unit row for each text. Loads the model only for texts that are new."""
        keys = [key_of(text) for text in texts]
        found = self.stored(keys)
        wanted = dict(zip(keys, texts, strict=True))
        missing = [(key, text) for key, text in wanted.items() if key not in found]
        for start in range(0, len(missing), BATCH):
            batch = dict(missing[start : start + BATCH])
            made = dict(zip(batch, self._encode(list(batch.values())), strict=True))
            keep(self._ledger, self.model, made)
            found |= made
            if len(missing) > BATCH:
                self.progress(start + len(batch), len(missing))
        return unit_rows([found[key] for key in keys])

    def of_query(self, text: str) -> np.ndarray:
        """Like `of`, but a question leaves nothing in the memory."""
        known = self.stored([key_of(text)]).values()
        return unit_rows(list(known) or self._encode([text]))

    def _encode(self, texts: Sequence[str]) -> list[bytes]:
        """A model that failed to load is not waited for again."""
        if self._encoder is None:
            try:
                self._encoder = encoder(self.model, self.patience)
            except ModelUnavailable as error:
                self._encoder = error
        if isinstance(self._encoder, ModelUnavailable):
            raise self._encoder
        rows = self._encoder([storable(text) for text in texts])
        return [row.astype(STORED).tobytes() for row in rows]

    def stored(self, keys: Iterable[str]) -> dict[str, bytes]:
        query = f"SELECT key, vector FROM vectors WHERE embedder = ? AND key {AMONG} ORDER BY key"
        return dict(self._ledger.rows(query, self.model, listed(keys)))


def unit_rows(vectors: Sequence[bytes]) -> np.ndarray:
    matrix = np.frombuffer(b"".join(vectors), STORED).reshape(len(vectors), -1).astype(np.float64)
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True)


@lru_cache(maxsize=2**14)
def key_of(text: str) -> str:
    return content_id(storable(text))


def keep(ledger: Ledger, model: str, vectors: Mapping[str, bytes]) -> None:
    ledger.change_many(
        "INSERT OR IGNORE INTO vectors (embedder, key, vector) VALUES (?, ?, ?)",
        ((model, key, vector) for key, vector in vectors.items()),
    )
