"""The Chroma index: one collection for each kind of text, derived from the ledger.

Embedded Chroma is unsafe across processes, so it is opened for one operation under a file lock.
Damaged files can crash it or make it answer wrongly, so a checksum seals them after each
operation, and files that do not match their seal are thrown away unread.
"""

import os
import shutil
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from filelock import FileLock

from memory.embedder import Unavailable
from memory.errors import PrecedentError
from memory.ledger import AMONG, Ledger, listed
from memory.records import content_id
from memory.tables import SEARCHABLE
from memory.vectors import Vectors, unit_rows

BATCH = 5000  # Chroma takes 5,461 records at most
# How far a stored vector may be from the ledger's, given that Chroma keeps float32.
TOLERANCE = 1e-4

T = TypeVar("T")
Neighbours = list[tuple[str, float]]  # keys of texts and their cosines, nearest first


class Index:
    def __init__(self, ledger: Ledger, vectors: Vectors) -> None:
        self.url = os.environ.get("PRECEDENT_CHROMA_URL", "")
        self._remote: Any = None  # kept, since making a client takes longer than a query
        self._ledger = ledger
        self._vectors = vectors
        self._folder = ledger.path.parent / "index"
        self._seal = self._folder.with_suffix(".seal")
        self._lock = FileLock(self._folder.with_suffix(".lock"))
        # Several memories can share a server.
        self._prefix = "precedent-" + ledger.value("SELECT value FROM meta WHERE key = 'memory'")

    def close(self) -> None:
        if self._remote:
            self._remote.close()
            self._remote = None

    def nearest(
        self, text: str, kinds: Sequence[str], count: int, among: Collection[str] | None = None
    ) -> dict[str, Neighbours]:
        """For each kind, the texts nearest to this one, or the nearest `among` some keys."""
        query = self._vectors.of_query(text)
        self._embed(kinds)

        def ask(client: Any, kind: str) -> Neighbours:
            keys = self._keys(kind)
            allowed = keys if among is None else keys & set(among)
            if not allowed:
                return []
            reply = self._caught_up(client, kind, keys).query(
                query_embeddings=query,
                n_results=min(len(keys), count + len(keys) - len(allowed)),
                include=["distances"],
            )
            pairs = zip(reply["ids"][0], reply["distances"][0], strict=True)
            return [(key, 1 - distance) for key, distance in pairs if key in allowed][:count]

        return self._healing(lambda client: {kind: ask(client, kind) for kind in kinds})

    def rebuild(self) -> dict[str, int]:
        """Builds the index anew, and returns how many distinct texts of each kind it holds."""
        self._embed(SEARCHABLE)
        with self._lock:
            self.discard()
            return self._healing(
                lambda client: {
                    kind: self._caught_up(client, kind, self._keys(kind)).count()
                    for kind in SEARCHABLE
                }
            )

    def discard(self) -> None:
        with self._lock:
            self._discard_files()
            if self.url:
                with self._client() as client:
                    for collection in self._collections(client):
                        client.delete_collection(collection.name)

    def problems(self) -> list[str]:
        """An index that is missing or behind is no problem: it catches up when it is used."""
        with self._lock:
            if not self.url and not (self._seal.exists() and self._folder.exists()):
                return []
            if not self.url and not self._is_sealed():
                return ["The index's files are damaged."]
            try:
                with self._client() as client:
                    return [
                        f"The index of {collection.name.rpartition('-')[2]} is damaged."
                        for collection in self._collections(client)
                        if not self._agrees(collection)
                    ]
            except Unavailable as error:
                return [str(error)]

    def _embed(self, kinds: Sequence[str]) -> None:
        """A backlog can take minutes, so it is embedded before the lock is taken."""
        query = "SELECT key FROM passages EXCEPT SELECT key FROM vectors WHERE embedder = ?"
        if backlog := self._texts(kinds, self._ledger.column(query, self._vectors.model)):
            self._vectors.of(list(backlog.values()))

    def _keys(self, kind: str) -> set[str]:
        # Strategies are most of the table, and + reads it straight through instead of by index.
        column = "+kind" if kind == "strategies" else "kind"
        query = f"SELECT DISTINCT +key FROM passages WHERE {column} = ? AND meaning != ''"
        return set(self._ledger.column(query, kind))

    def _texts(self, kinds: Sequence[str], keys: Collection[str]) -> dict[str, str]:
        query = f"SELECT key, meaning FROM passages WHERE key {AMONG} AND +kind {AMONG}"
        query += " AND meaning != '' GROUP BY key"
        return dict(self._ledger.rows(query, listed(keys), listed(kinds)))

    def _caught_up(self, client: Any, kind: str, keys: set[str]) -> Any:
        model = self._vectors.model
        name = f"{self._prefix}-{kind}"

        def opened() -> Any:
            return client.get_or_create_collection(
                name,
                configuration={"hnsw": {"space": "cosine"}},
                metadata={"embedder": model},
                embedding_function=None,
            )

        collection = opened()
        if (collection.metadata or {}).get("embedder") != model:
            client.delete_collection(name)
            collection = opened()
        wanted = {"embedder": model, "holds": content_id(sorted(keys))}
        if collection.metadata == wanted and collection.count() == len(keys):
            return collection
        held = set(collection.get(include=[])["ids"])
        gone = sorted(held - keys)
        for part in _batches(len(gone)):
            collection.delete(ids=gone[part])
        if texts := self._texts([kind], keys - held):
            new, vectors = list(texts), self._vectors.of(list(texts.values()))
            for part in _batches(len(new)):
                collection.upsert(ids=new[part], embeddings=vectors[part])
        collection.modify(metadata=wanted)
        return collection

    def _agrees(self, collection: Any) -> bool:
        """Whether every vector can be read back, is the ledger's, and can be searched for."""
        if (collection.metadata or {}).get("embedder") != self._vectors.model:
            return True
        for offset in range(0, collection.count(), BATCH):
            held = collection.get(include=["embeddings"], limit=BATCH, offset=offset)
            stored = self._vectors.stored(held["ids"])
            for key, vector in zip(held["ids"], held["embeddings"], strict=True):
                if key in stored and 1 - vector @ unit_rows([stored[key]])[0] > TOLERANCE:
                    return False
            if not collection.query(query_embeddings=held["embeddings"][:1], include=[])["ids"][0]:
                return False
        return True

    def _collections(self, client: Any) -> list[Any]:
        return [each for each in client.list_collections() if each.name.startswith(self._prefix)]

    def _healing(self, operation: Callable[[Any], T]) -> T:
        """Runs an operation; if Chroma fails, once more on an index built from nothing."""
        with self._lock:
            try:
                with self._client() as client:
                    return operation(client)
            except ChromaFailed:
                self.discard()
            with self._client() as client:
                return operation(client)

    @contextmanager
    def _client(self) -> Iterator[Any]:
        import chromadb

        settings = chromadb.Settings(anonymized_telemetry=False)
        try:
            if self.url:
                self._remote = self._remote or chromadb.HttpClient(self.url, settings=settings)
                yield self._remote
                return
            if not self._is_sealed():
                self._discard_files()
            self._seal.unlink(missing_ok=True)
            try:
                with chromadb.PersistentClient(self._folder, settings=settings) as client:
                    yield client
            except PrecedentError:  # ours, between two of Chroma's calls: its files are sound
                self._seal.write_text(self._checksum())
                raise
            self._seal.write_text(self._checksum())
        except PrecedentError:
            raise
        except Exception as error:  # Chroma raises its own, httpx's and plain ValueErrors
            raise ChromaFailed(self.url or str(self._folder), error) from error

    def _is_sealed(self) -> bool:
        return self._seal.exists() and self._seal.read_bytes() == self._checksum().encode()

    def _checksum(self) -> str:
        total = 0
        for path in sorted(self._folder.rglob("*")):
            if path.is_file():
                total = zlib.crc32(path.read_bytes(), zlib.crc32(os.fsencode(path.name), total))
        return f"{total:08x}"

    def _discard_files(self) -> None:
        self._seal.unlink(missing_ok=True)
        if self._folder.is_dir():
            shutil.rmtree(self._folder)
        self._folder.unlink(missing_ok=True)


class ChromaFailed(Unavailable):
    def __init__(self, place: str, error: Exception) -> None:
        cause = str(error).strip().partition("\n")[0][:120].rstrip(".")
        super().__init__(
            f"The Chroma index at {place} cannot be used ({cause}), so searches go by words "
            "alone. Check PRECEDENT_CHROMA_URL, or run `precedent memory reindex`."
        )


def _batches(count: int) -> Iterator[slice]:
    return (slice(start, start + BATCH) for start in range(0, count, BATCH))
