"""The kind of task, its metric, and its target as a matrix."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from agent.settings import TaskOptions
from agent.task.cells import numbers, unread, usable, words
from agent.task.classes import class_keys, ordered_classes
from agent.task.columns import sampled, word_count
from agent.task.limits import MIN_ROWS
from agent.task.metric_wording import metrics_described
from agent.task.metrics import METRICS, Metric, metric_named
from agent.task.notes import Notes, counted, listed
from agent.task.own_metric import is_own, load_metric
from agent.task.roles import Roles
from agent.task.tables import Table
from memory.errors import InputError

REGRESSION = ("regression", "multi_regression")
_DEFAULT_METRICS = {
    "binary": "roc_auc",
    "multiclass": "log_loss",
    "multilabel": "mean_columnwise_roc_auc",
    "regression": "rmse",
    "multi_regression": "mean_columnwise_rmse",
}
_FEW_CLASSES = 10  # whole numbers with no more values are classes, if no metric says otherwise


@dataclass(frozen=True)
class Target:
    kind: str
    metric: Metric
    matrix: np.ndarray  # of the rows that have a target
    known: np.ndarray  # which rows of the table those are
    classes: tuple[str, ...] = ()


def read_target(
    train: Table,
    sample: Table | None,
    roles: Roles,
    options: TaskOptions,
    description: str,
    notes: Notes,
) -> Target:
    values = np.column_stack([numbers(train.cells[name], train.decimal) for name in roles.targets])
    strays = pd.concat([unread(train.cells[n], values[:, i]) for i, n in enumerate(roles.targets)])
    values = usable(values)
    numeric = strays.empty and bool(np.isfinite(values).any())
    labels = None if numeric else class_keys(train, roles, notes)
    known = np.isfinite(values).all(axis=1) if labels is None else labels.notna().to_numpy()
    _check_known(train, roles, known, notes)
    if not numeric:
        _check_labels(train, roles, values, strays, options)
    values = values[known]
    kinds = _possible_kinds(values, None if labels is None else labels.nunique(), roles)
    kinds = _chosen_kinds(kinds, options.task, roles)
    metric, kind = _metric(kinds, values, sample, roles, options, description, notes)
    if kind in REGRESSION or len(roles.targets) > 1:
        if "msle" in metric.name and values.min() < 0:
            raise InputError(f"{metric.name} needs a target of 0 or more. Give another --metric.")
        return Target(kind, metric, values, known, () if kind in REGRESSION else roles.targets)
    cells = train.cells[roles.targets[0]][known]
    keys = pd.Series(values[:, 0]) if labels is None else labels[known]
    codes, classes = ordered_classes(keys, cells, roles, metric, description, notes)
    if kind == "binary" and len(classes) == 2:
        notes.because(f"positive class: {classes[1]!r}", f"the other is {classes[0]!r}")
        return Target(kind, metric, codes[:, None].astype(float), known, classes)
    return Target("multiclass", metric, np.eye(len(classes))[codes], known, classes)


def _check_known(train: Table, roles: Roles, known: np.ndarray, notes: Notes) -> None:
    if known.sum() < MIN_ROWS:
        raise InputError(
            f"{train.name} has {known.sum()} rows with a value of {listed(roles.targets)}; "
            f"at least {MIN_ROWS} are needed."
        )
    if not known.all():
        notes.warn(f"Left out: {counted((~known).sum(), 'row')} with a missing or infinite target.")


def _check_labels(
    train: Table, roles: Roles, values: np.ndarray, strays: pd.Series, options: TaskOptions
) -> None:
    """A target that is not all numbers must be one column of classes."""
    text = words(sampled(train.cells[roles.targets[0]])).dropna()
    many_numbers = len(np.unique(values[np.isfinite(values)])) > 2 * _FEW_CLASSES
    mostly_numbers = many_numbers and len(strays) < 0.1 * len(values)
    if options.task == "multiclass":
        return
    if len(roles.targets) > 1 or mostly_numbers:
        raise InputError(
            f"The target {listed(roles.targets)} must hold numbers, but has "
            f"{listed(strays.unique(), 3)}. Mend or empty those cells"
            + (", or give --task multiclass." if len(roles.targets) == 1 else ".")
        )
    if text.nunique() > max(50, 0.5 * len(text)):
        what = "free text" if word_count(text) > 1.5 else "different in most rows"
        raise InputError(
            f"The target {roles.targets[0]!r} is {what}: not classes, numbers, or a rewriting of "
            "another column. Check --target."
        )


def _possible_kinds(values: np.ndarray, labels: int | None, roles: Roles) -> list[str]:
    """The likeliest first."""
    if values.shape[1] > 1:
        if not np.isin(values, (0, 1)).all():
            return ["multi_regression"]
        exclusive = ["multiclass"] if (values.sum(axis=1) == 1).all() else []
        return [*exclusive, "multilabel", "multi_regression"]
    count = labels or len(np.unique(values))
    if count < 2:
        raise InputError(
            f"The target {roles.targets[0]!r} has one class only: every row has the same value, "
            "so there is nothing to learn. Check --target."
        )
    classes = "binary" if count == 2 else "multiclass"
    if labels or len(roles.submitted) > 1:
        return [classes]
    whole = bool((values == values.round()).all())
    if count == 2 or (whole and count <= min(_FEW_CLASSES, len(values) / 3)):
        return [classes, "regression"]
    return ["regression", classes] if whole or count <= 2 * _FEW_CLASSES else ["regression"]


def _chosen_kinds(kinds: list[str], task: str | None, roles: Roles) -> list[str]:
    if task is None:
        return kinds
    if task not in {*_DEFAULT_METRICS, "classification"}:
        raise InputError(
            f"Unknown task {task!r}. Give --task one of {', '.join(_DEFAULT_METRICS)}."
        )
    akin = {
        "classification": ("binary", "multiclass", "multilabel"),
        "multiclass": ("binary", "multiclass"),
        "regression": REGRESSION,
    }
    chosen = [kind for kind in kinds if kind in akin.get(task, (task,))]
    if not chosen:
        raise InputError(
            f"--task {task} does not suit the values of {listed(roles.targets)}, "
            f"which allow {' or '.join(kinds)}."
        )
    return chosen


def _suited(metric: Metric, kinds: list[str]) -> str | None:
    return next(
        (kind for kind in kinds if (kind in REGRESSION) == (metric.takes == "values")), None
    )


def _metric(
    kinds: list[str],
    values: np.ndarray,
    sample: Table | None,
    roles: Roles,
    options: TaskOptions,
    description: str,
    notes: Notes,
) -> tuple[Metric, str]:
    if options.metric:
        own = is_own(options.metric)
        metric = load_metric(options.metric, kinds[0]) if own else metric_named(options.metric)
        kind = _suited(metric, kinds)
        if kind is None:
            raise InputError(
                f"The metric {metric.name} does not suit {listed(roles.targets)}, a {kinds[0]} "
                f"target. Give another --metric, such as {_DEFAULT_METRICS[kinds[0]]}."
            )
    else:
        metric, kind = _guess_metric(kinds, values, sample, roles, description, notes)
    if not options.task:
        why = "the target's values allow nothing else"
        if len(kinds) > 1:
            why = f"it suits the target's values and {metric.name}; --task names another"
        notes.because(f"task: {kind}", why)
    return metric, kind


def _guess_metric(
    kinds: list[str],
    values: np.ndarray,
    sample: Table | None,
    roles: Roles,
    description: str,
    notes: Notes,
) -> tuple[Metric, str]:
    for name, passage in metrics_described(description):
        if "msle" in name and (values < 0).any():  # the target is a logarithm already
            continue
        if values.shape[1] > 1:
            name = f"mean_columnwise_{name}" if f"mean_columnwise_{name}" in METRICS else name
        if kind := _suited(METRICS[name], kinds):
            name = "macro_f1" if (name, kind) == ("f1", "multiclass") else name
            shown = passage if len(passage) < 160 else passage[:157] + "..."
            notes.because(f"metric: {name}", f'the description says "{shown}"')
            return METRICS[name], kind
    kind, name = kinds[0], _DEFAULT_METRICS[kinds[0]]
    if sample and len(roles.submitted) == 1 and kind not in REGRESSION:
        shown_values = numbers(sample.cells[roles.submitted[0]], sample.decimal)
        fractions = (shown_values % 1 > 0).any()
        if kind == "multiclass" and fractions and "regression" in kinds:
            kind, name = "regression", "rmse"
        elif kind == "multiclass" or np.isnan(shown_values).any():
            name = "accuracy"
    notes.because(f"metric: {name}", f"the usual one for a {kind} task; --metric names another")
    if description:
        notes.warn(
            f"The description names no metric that is known, so {name} is used: see --metric."
        )
    return METRICS[name], kind
