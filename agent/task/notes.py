"""What an analysis tells the user on its way."""

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass
class Notes:
    reasons: list[tuple[str, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def because(self, guess: str, reason: str) -> None:
        self.reasons.append((guess, reason))

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)


def listed(names: Iterable[object], most: int = 6) -> str:
    """For messages: `'a', 'b' and 3 more`."""
    shown = [repr(str(name)[:60]) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def counted(number: int, noun: str) -> str:
    """For messages: `1 row`, `2,000 strategies`."""
    plural = f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"
    return f"{number:,} {noun if number == 1 else plural}"
