"""Numbers and users' text, as a report shows them."""

import re

# Control characters, what XML or UTF-8 cannot hold, and what turns the direction of a line around.
_HARMFUL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def clean(text: str) -> str:
    """One line that any terminal, page or picture shows as it is."""
    return _HARMFUL.sub("\ufffd", " ".join(text.split()))


def shorten(text: str, length: int) -> str:
    """Cuts the middle out: labels and names mostly differ at their ends."""
    text, tail = clean(text), length // 2
    return text if len(text) <= length else f"{text[: length - tail - 1]}…{text[-tail:]}"


def brief(label: str, length: int) -> str:
    """A strategy's label gives up its parameters first, and then its last moves."""
    if len(label) > length:
        label = re.sub(r"\(.*=.*\)", "(…)", label)
    while len(label) > length and " + " in label.removesuffix(" + …"):
        label = f"{label.removesuffix(' + …').rpartition(' + ')[0]} + …"
    return shorten(label, length)


def percent(share: float) -> str:
    return f"{share:.{2 if 0 < abs(share) < 0.001 else 1}%}".replace("-", "−")


def signed(share: float) -> str:
    return f"+{percent(share)}" if share > 0 else percent(share)


def change(ratio: float) -> str:
    return signed(ratio - 1)


def interval(low: float, high: float) -> str:
    return f"{percent(low)} to {percent(high)}"


def score(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1e5 else f"{value:.5g}"


def seconds(value: float) -> str:
    return f"{value:,.1f} s" if value < 100 else f"{value:,.0f} s"


def bare(move: str) -> str:
    """A move's name without its version."""
    return move.partition("@")[0]


def words(name: str) -> str:
    return name.replace("_", " ")
