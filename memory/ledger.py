"""The SQLite file: opening it, refusing it, upgrading it, and its transactions."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal

from memory.codec import to_json
from memory.errors import InputError, PrecedentError

LEDGER = "ledger.sqlite"
BACKUPS = "ledger-format-{}.backup"
FORMAT = 1  # the number of migrations in memory.schema
APPLICATION_ID = int.from_bytes(b"PRCD")
# A large import or a purge holds the write lock for seconds; other writers wait it out.
LOCK_WAIT_SECONDS = 120
# Checking every page takes about 3 ms a megabyte. A larger ledger is checked before its first
# write instead of on opening, so that listings stay quick.
CHECK_ON_OPEN_BYTES = 16 * 2**20
# Enough for what a recall reads, and for a listing to sort every strategy without a file.
CACHE_KILOBYTES = 64 * 2**10
# Tests membership of a list, given as one parameter by `listed`, whatever its length.
AMONG = "IN (SELECT value FROM json_each(?))"

Mark = Literal["pinned", "forgotten", "restored"]


def listed(values: Iterable[str]) -> str:
    return to_json(sorted(values))


class Ledger:
    """One connection, which threads may share. SQLite's errors leave it as Precedent's."""

    def __init__(self, path: Path, *, new: bool = False) -> None:
        self.path = path
        self.decoded: dict[str, dict[Any, Any]] = {}  # for memory.tables: records by their rows
        self._lock = threading.RLock()
        self._checked = new
        with self._explained():
            self._db = sqlite3.connect(
                path, timeout=LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
            )
        try:
            with self._explained():
                self._prepare(new)
        except BaseException:
            self._db.close()
            raise

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        with self._lock, self._explained():
            return self._db.execute(sql, parameters).fetchall()

    def column(self, sql: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, *parameters)]

    def value(self, sql: str, *parameters: object) -> Any:
        return next(iter(self.column(sql, *parameters)), None)

    def change(self, sql: str, *parameters: object) -> int:
        return self.change_many(sql, [parameters])

    def change_many(self, sql: str, rows: Iterable[Sequence[object]]) -> int:
        """Returns how many rows changed."""
        with self.writing():
            return self._db.executemany(sql, rows).rowcount

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Every query inside sees the ledger as it was at one moment."""
        with self._transaction("BEGIN"):
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        self._refuse_if_damaged()
        # A deferred transaction that reads first fails at once when another writer got between.
        with self._transaction("BEGIN IMMEDIATE"):
            yield

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        with self._lock, self._explained():
            if self._db.in_transaction:
                yield
                return
            try:
                self._db.execute(begin)
                yield
                self._db.commit()
            finally:
                self._db.rollback()

    def _prepare(self, new: bool) -> None:
        if new:
            self._db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        if self.value("PRAGMA application_id") != APPLICATION_ID:
            raise self.damaged("it is not a Precedent ledger")
        found = self.value("PRAGMA user_version")
        if found > FORMAT:
            raise InputError(
                f"The memory at {self.path.parent} has format {found}, and this version of "
                f"Precedent reads up to {FORMAT}. It was left untouched. Upgrade precedent-ml, "
                "or choose another memory with --memory."
            )
        if found < FORMAT or self.path.stat().st_size < CHECK_ON_OPEN_BYTES:
            self._refuse_if_damaged()
        # With a write-ahead log this survives a killed process, without a sync for each trial.
        self._db.execute("PRAGMA synchronous = NORMAL")
        self._db.execute(f"PRAGMA cache_size = -{CACHE_KILOBYTES}")
        if found < FORMAT:
            self._upgrade(back_up=not new)

    def _upgrade(self, back_up: bool) -> None:
        from sqlite_utils import Database

        from memory.schema import migrations

        with self.writing():
            found = self.value("PRAGMA user_version")
            if found >= FORMAT:  # another process was quicker
                return
            if back_up:
                backup = self.path.with_name(BACKUPS.format(found))
                # A connection cannot copy its own file while it holds the write lock.
                with (
                    closing(sqlite3.connect(self.path)) as source,
                    closing(sqlite3.connect(backup)) as target,
                ):
                    source.backup(target)
            migrations.apply(Database(self._db, execute_plugins=False))
            self._db.execute(f"PRAGMA user_version = {FORMAT}")

    def _refuse_if_damaged(self) -> None:
        if not self._checked:
            verdict = self.value("PRAGMA quick_check(1)")
            if verdict != "ok":
                raise self.damaged(verdict.splitlines()[-1])
            self._checked = True

    def damaged(self, cause: str) -> InputError:
        return InputError(
            f"The memory's ledger {self.path} is damaged ({cause}). It was left untouched. "
            "Restore it from a backup, or choose another memory with --memory."
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise self.damaged(str(error)) from error
            if code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM):
                raise InputError(
                    f"Cannot write to the memory at {self.path.parent} ({error}). "
                    "Check its permissions, or choose another memory with --memory."
                ) from error
            raise PrecedentError(f"The memory at {self.path.parent} failed: {error}.") from error
