"""The files beside a task's tables, loose or in zip archives, and their copies for trials."""

import hashlib
import os
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path, PurePosixPath, PureWindowsPath

from agent.features.media import media_kind
from agent.task.limits import MAX_ARCHIVE_EXPANSION, MAX_ARCHIVE_FILES, SMALL_ARCHIVE_BYTES
from agent.task.unpacking import members
from memory.errors import InputError

_WEIGHED = 200
_GLIMPSE = 2**14  # bytes from each end of a file, which tell it from the others


@dataclass(frozen=True)
class Item:
    place: PurePosixPath  # in the task's folder; an archive counts as a folder
    path: Path
    member: str = ""  # its name inside the archive at `path`
    checksum: str = ""  # the archive's own, and then its size

    @property
    def kind(self) -> str:
        return media_kind(self.place.name)

    @property
    def size(self) -> int:
        try:
            return int(self.checksum.split()[1]) if self.member else self.path.stat().st_size
        except OSError:  # it has gone, and counts as blank
            return 0

    def opaque_name(self) -> str:
        """From its content alone, since its own name or folder may be its label."""
        content = self.checksum.encode()
        if not self.member:
            try:
                with self.path.open("rb") as file:
                    content, size = file.read(_GLIMPSE), file.seek(0, os.SEEK_END)
                    for start in (size // 2, max(0, size - _GLIMPSE)) if size > _GLIMPSE else ():
                        file.seek(start)
                        content += file.read(_GLIMPSE)
                    content += str(size).encode()
            except OSError as problem:
                raise InputError(f"Cannot read {self.path}: {problem.strerror}.") from None
        return hashlib.sha256(content).hexdigest()[:20] + self.place.suffix.lower()


def inventory(root: Path) -> list[Item]:
    """Sorted. An archive that has been unpacked beside itself is left out, as are answers."""
    found: list[Item] = []
    if root.is_file():
        return list(_items(root, PurePosixPath(root.name)))
    seen = set()
    for folder, folders, names in os.walk(root, followlinks=True):
        seen.add(os.path.realpath(folder))
        unpacked = set(folders)
        folders[:] = [
            name
            for name in folders
            if not name.startswith((".", "__"))
            and name != "private"
            and os.path.realpath(Path(folder, name)) not in seen
        ]
        inside = PurePosixPath(Path(folder).relative_to(root))
        for name in names:
            if not name.startswith(".") and name.removesuffix(".zip") not in unpacked:
                found += _items(Path(folder, name), inside / name)
    return sorted(found, key=lambda item: str(item.place))


def _items(path: Path, place: PurePosixPath) -> Iterator[Item]:
    if path.suffix.lower() != ".zip":
        yield Item(place, path)
        return
    try:
        with zipfile.ZipFile(path) as archive:
            _check(path, archive)
            folder = place.with_suffix("")
            for name in members(archive):
                entry = archive.getinfo(name)
                yield Item(folder / name, path, name, f"{entry.CRC} {entry.file_size}")
    except (OSError, zipfile.BadZipFile) as problem:
        raise InputError(f"{path.name} is damaged and cannot be unpacked: {problem}") from None


def _check(path: Path, archive: zipfile.ZipFile) -> None:
    entries = archive.infolist()
    limit = max(SMALL_ARCHIVE_BYTES, MAX_ARCHIVE_EXPANSION * path.stat().st_size)
    if sum(entry.file_size for entry in entries) > limit or len(entries) > MAX_ARCHIVE_FILES:
        raise InputError(
            f"{path.name} expands to over {limit / 2**20:,.0f} MB or {MAX_ARCHIVE_FILES:,} files, "
            "the limit for an archive of its size. If it is real data, unpack it yourself."
        )
    for entry in entries:
        name = PureWindowsPath(entry.filename)  # which knows both kinds of slash
        if name.anchor or ".." in name.parts:
            raise InputError(
                f"{path.name} has an entry that points outside its folder, "
                f"{entry.filename[:80]!r}. Pack it again."
            )


def total_bytes(items: Mapping[str, Item]) -> float:
    """Estimated from a sample."""
    sample = list(items.values())[:: max(1, len(items) // _WEIGHED)]
    return sum(item.size for item in sample) * len(items) / max(1, len(sample))


def stage(items: Mapping[str, Item], folder: Path) -> None:
    """Puts each item in `folder` under its key: as a hard link where it can, or else a copy."""
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        archives: dict[Path, zipfile.ZipFile] = {}
        for name, item in sorted(items.items()):  # the order of their making tells no label
            if (place := folder / name).exists():
                continue
            if not item.member:
                try:
                    place.hardlink_to(item.path.resolve())
                    continue
                except OSError:
                    pass
            elif item.path not in archives:
                archives[item.path] = stack.enter_context(zipfile.ZipFile(item.path))
            partial = folder / ".partial"
            with partial.open("wb") as copy:
                try:
                    file = archives[item.path].open(item.member) if item.member else None
                    with file or item.path.open("rb") as original:
                        shutil.copyfileobj(original, copy)
                except OSError:
                    raise
                except Exception:  # a damaged member is one unreadable file, which trials survive
                    copy.truncate(0)
            partial.rename(place)
