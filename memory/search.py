"""Search by words (FTS5) and by meaning (Chroma), with the two rankings fused."""

import re
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from memory.codec import singular
from memory.ledger import AMONG, listed
from memory.store import Memory
from memory.tables import SEARCHABLE

# In reciprocal rank fusion a rank r scores 1 / (FUSION + r); 60 is the customary constant.
FUSION = 60
# Unrelated sentences score up to about this with MiniLM.
MIN_COSINE = 0.25
# Each ranking is taken this deep at least, so that what both agree on can rise.
DEPTH = 50
_FILLER = re.compile(r"a|an|and|are|by|for|from|in|is|it|not|of|on|or|that|the|to|with")


class Hit(NamedTuple):
    id: str
    kind: str
    name: str  # of a task or a strategy
    text: str
    found_by: str  # "words", "meaning" or "both"
    cosine: float | None  # None if it was not found by meaning


def search(
    memory: Memory, query: str, kinds: Sequence[str] = SEARCHABLE, count: int = 10
) -> list[Hit]:
    """Best first. Strategies that share a plan, and failures that share a signature, count once."""
    depth = max(DEPTH, count)
    cosines: dict[tuple[str, str], float] = {}
    with ThreadPoolExecutor(1) as aside:  # SQLite works while the model and Chroma load
        by_words = aside.submit(_by_words, memory, query, kinds)
        with memory.or_warn():
            for kind, neighbours in memory.index.nearest(query, kinds, depth).items():
                cosines |= {(kind, key): near for key, near in neighbours if near >= MIN_COSINE}
    near = memory.ledger.rows(
        f"SELECT kind, id, key, meaning FROM passages WHERE key {AMONG} AND {_REMEMBERED} "
        "ORDER BY length(words), id",
        listed(key for _, key in cosines),
    )
    near = sorted((r for r in near if (r[0], r[2]) in cosines), key=lambda r: -cosines[r[0], r[2]])
    rankings = [_distinct(by_words.result(), depth), _distinct(near, depth)]
    scores: defaultdict[tuple[str, str], float] = defaultdict(float)
    for ranking in rankings:
        for rank, group in enumerate(ranking):
            scores[group] += 1 / (FUSION + rank)
    rows = rankings[1] | rankings[0]
    hits = []
    for group in sorted(scores, key=lambda group: -scores[group])[:count]:
        kind, id, key, text = rows[group]
        cosine = cosines.get((kind, key))
        found_by = "meaning" if group not in rankings[0] else "both" if cosine else "words"
        name = memory.ledger.value(_NAME, id, id) or ""
        hits.append(Hit(id, singular(kind), name, text, found_by, cosine and round(cosine, 4)))
    return hits


_NAME = "SELECT name FROM tasks WHERE id = ? UNION ALL SELECT label FROM strategies WHERE id = ?"
_REMEMBERED = "id NOT IN (SELECT item FROM marks WHERE mark = 'forgotten')"
_Row = tuple[str, str, str, str]


def _by_words(memory: Memory, query: str, kinds: Sequence[str]) -> list[_Row]:
    # Only letters and digits go on, in quotes, so nothing in a query is an operator.
    words = [w for w in re.findall(r"[^\W_]+", query.lower()) if not _FILLER.fullmatch(w)]
    if not words:
        return []
    return memory.ledger.rows(
        "SELECT kind, id, key, meaning FROM passages_fts JOIN passages ON seq = passages_fts.rowid "
        f"WHERE passages_fts MATCH ? AND kind {AMONG} AND {_REMEMBERED} ORDER BY rank, id",
        " OR ".join(f'"{word}"' for word in dict.fromkeys(words)),
        listed(kinds),
    )


def _distinct(rows: Sequence[_Row], depth: int) -> dict[tuple[str, str], _Row]:
    groups: dict[tuple[str, str], _Row] = {}
    for row in rows:
        kind, id, key, meaning = row
        groups.setdefault((kind, key if meaning and kind != "tasks" else id), row)
        if len(groups) == depth:
            break
    return groups
