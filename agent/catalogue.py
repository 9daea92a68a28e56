"""Which recipes and moves suit a task, and the order that they are tried in without a memory."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from agent import scripts
from agent.harness.objective import posed_problem
from agent.llm.packages import is_importable
from agent.scripts import Needs, Script
from memory.records import Strategy, TaskRecord, Value

_Order = tuple[tuple[str, dict[str, Value]], ...]

# A move's FAMILY is its place in a strategy, from the outside in.
_STAGES = ("parse", "derive", "encode", "select", "target", "stack", "params")

# One of each model family, the dependable and cheap ones first; then second forms of the best.
_TABLE_ORDER: _Order = (
    ("lightgbm", {}),
    ("linear", {}),
    ("discriminant", {}),
    ("catboost", {}),
    ("mlp", {}),
    ("forest", {}),
    ("gaussian_process", {}),
    ("xgboost", {}),
    ("embedding_network", {}),
    ("linear", {"knots": 6}),
    ("svm", {}),
    ("lightgbm", {"random_splits": True}),
    ("forest", {"random_splits": False}),
    ("ngram_linear", {}),
    ("sentence_embeddings", {}),
    ("media_head", {"extractor": "dinov2_126"}),
    ("fine_tuned_text", {}),
)
_TEXT_ORDER: _Order = (
    ("ngram_linear", {"grams": "words"}),
    ("naive_bayes", {}),
    ("sentence_embeddings", {}),
    ("naive_bayes", {"grams": "characters"}),
    ("ngram_linear", {"class_ratios": True}),
    ("ngram_linear", {"grams": "characters"}),
    ("lightgbm", {}),
    ("fine_tuned_text", {}),
    ("fine_tuned_text", {"backbone": "FacebookAI/roberta-base", "learning_rate": 0.00002}),
)
# What needs no weights comes first. The coarsest look is for budgets that afford no other.
_IMAGE_ORDER: _Order = (
    ("media_head", {}),
    ("media_head", {"extractor": "dinov2_126"}),
    ("small_cnn", {}),
    ("media_head", {"extractor": "dinov2_224"}),
    ("media_head", {"extractor": "resnet50_224"}),
    ("media_head", {"extractor": "dinov2_84"}),
    ("fine_tuned_images", {}),
    ("fine_tuned_images", {"backbone": "facebook/dinov2-small", "learning_rate": 0.00002}),
)
_AUDIO_ORDER: _Order = (
    ("media_head", {}),
    ("media_head", {"extractor": "spectra"}),
    ("media_head", {"extractor": "whisper"}),
    ("small_cnn", {}),
    ("media_head", {"extractor": "dinov2_126"}),
    ("fine_tuned_images", {"flips": "none"}),
)
_ORDERS: dict[str, _Order] = {
    "tabular": _TABLE_ORDER,
    "text": _TEXT_ORDER,
    "image": _IMAGE_ORDER,
    "audio": _AUDIO_ORDER,
    "image_to_image": (("patch_trees", {}), ("pixel_cnn", {})),
    "seq2seq": (("token_rules", {}), ("word_tagger", {})),
}
# Scripts of these families read their own inputs, so only moves on parameters suit them.
_SELF_SUFFICIENT = ("text", "media")
_NUMERIC = ("binary", "multiclass", "multilabel", "regression")
# What anyone would do with dates, free text and large categories. Ablation may take them off.
_STANDARD_MOVES = ("date_parts", "text_overlap", "text_scores", "target_encoding")
_MOVE_ORDER = (
    "image_sizes", "image_components",
    "split_codes", "coordinates", "recency", "drop_drifting", "ratios", "log_target",
    "count_encoding", "code_encoding", "calendar", "recent_history", "detrend", "cycles",
    "deeper", "shallower", "group_statistics", "row_statistics", "pair_encoding", "text_topics",
    "as_categories", "neighbours", "select_columns", "firmer", "looser", "linear_stack",
    "linear_residual", "components", "robust_loss", "slower", "faster",
)  # fmt: skip


class Catalogue:
    def __init__(self, task: TaskRecord) -> None:
        self.profile = profile = task.profile
        self.problem, self.columns = posed_problem(profile.task, profile.metric), set(task.columns)
        counts = (profile.numbers, profile.categories, profile.dates, profile.texts)
        kinds = zip(("number", "category", "date", "text"), counts, strict=True)
        self.kinds = {kind for kind, count in kinds if count} | {profile.media}
        self.reads_media = profile.modality in ("image", "audio", "image_to_image")

    def defaults(self) -> list[Strategy]:
        listed = [name for order in _ORDERS.values() for name, _ in order]
        found = [recipe(name, **params) for name, params in _ORDERS[self.profile.modality]]
        found += [recipe(n) for name in scripts.recipes() if (n := _bare(name)) not in listed]
        return [self.standard(strategy) for strategy in found if self.can_run(strategy)]

    def moves(self) -> list[str]:
        place = {name: number for number, name in enumerate(_MOVE_ORDER)}
        suited = [name for name, move in scripts.moves().items() if self._meets(move.needs)]
        return sorted(suited, key=lambda name: place.get(_bare(name), len(place)))

    def can_run(self, strategy: Strategy) -> bool:
        if not scripts.script_source(strategy) or not self.columns.issuperset(strategy.columns):
            return False
        script = scripts.read_script(strategy)
        return (
            strategy.params.keys() <= script.params.keys()
            and self._meets(script.needs)
            and all(self.suits(move, script) for move in strategy.moves)
        )

    def suits(self, move: str, script: Script) -> bool:
        if move not in scripts.moves():
            return False
        known = scripts.moves()[move]
        if script.family in _SELF_SUFFICIENT and known.family != "params":
            return False
        return (
            self._meets(known.needs)
            and (not known.needs.families or script.family in known.needs.families)
            and all(isinstance(script.params.get(name), int | float) for name in known.needs.params)
        )

    def with_moves(self, strategy: Strategy, moves: Iterable[str]) -> Strategy:
        """The strategy with those of these moves that suit it, in place of its own."""
        script = scripts.read_script(strategy)
        kept = _in_order(move for move in moves if self.suits(move, script))
        plan = strategy.plan if strategy.code else scripts.plan_of(script, kept)
        return replace(strategy, moves=kept, plan=plan)

    def standard(self, strategy: Strategy) -> Strategy:
        """Adds the standard moves to a recipe. A written script prepares its own columns."""
        return self.with_moves(strategy, {*strategy.moves, *([] if strategy.code else _standard())})

    def _meets(self, needs: Needs) -> bool:
        profile = self.profile
        asked = (
            (needs.kinds, self.kinds),
            (needs.traits, set(profile.traits)),
            (needs.problems or _NUMERIC, {self.problem}),
            (needs.modalities, {profile.modality}),
            (needs.tasks, {profile.task}),
            (needs.splits, {profile.split}),
        )
        return (
            all(not any_of or not present.isdisjoint(any_of) for any_of, present in asked)
            and profile.numbers >= needs.min_numbers
            and profile.rows <= needs.max_rows
            and profile.outputs <= needs.max_outputs
            and all(map(_installed, needs.packages))
        )


def recipe(name: str, **params: Value) -> Strategy:
    script = scripts.recipes()[scripts.versioned(name)]
    return Strategy(script=script.name, params=params, plan=script.plan)


def generalised(strategy: Strategy) -> Strategy:
    """Without the standard moves, which come and go with a task's kinds of column."""
    if strategy.code or _standard().isdisjoint(strategy.moves):
        return strategy
    return replace(strategy, moves=tuple(m for m in strategy.moves if m not in _standard()))


def needs(strategy: Strategy) -> Needs:
    moves = (scripts.moves()[move].source for move in strategy.moves)
    return scripts.joint_needs(strategy, scripts.script_source(strategy), moves)


def default_weights() -> list[str]:
    """The pretrained models that any default order may ask for."""
    listed = (recipe(name, **params) for order in _ORDERS.values() for name, params in order)
    return sorted({name for strategy in listed for name in needs(strategy).weights})


@cache
def _standard() -> frozenset[str]:
    return frozenset(map(scripts.versioned, _STANDARD_MOVES))


@cache
def _installed(package: str) -> bool:
    module = {"scikit-learn": "sklearn"}.get(package, package)
    return is_importable(module.replace("-", "_").partition(".")[0])


def _in_order(moves: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(moves), key=lambda m: (_STAGES.index(scripts.moves()[m].family), m)))


def _bare(name: str) -> str:
    return name.partition("@")[0]
