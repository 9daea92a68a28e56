import importlib
from functools import cache

import cloudpickle
import numpy as np
import pandas as pd
import pytest

from agent import scripts
from agent.contract import Context, Predictor
from agent.features.encoders import numeric_matrix

MOVES = {n.partition("@")[0]: s for n, s in scripts.moves().items()}
WRAPPERS = [
    name
    for name, move in MOVES.items()
    if move.family != "params" and "image" not in move.needs.kinds
]
COUNT = 400


@cache
def rich_rows():
    """Every kind of column that some move looks for, in the order of time."""
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(size=(COUNT, 8)), columns=list("abcdefgh"))
    rows["when"] = pd.date_range("2020-01-01", periods=COUNT, freq="D", unit="s")
    rows["latitude"], rows["longitude"] = 48 + random.random(COUNT), 2 + random.random(COUNT)
    rows["month"] = random.integers(1, 13, COUNT).astype(float)
    rows["floor"] = random.integers(0, 5, COUNT).astype(float)
    rows["shop"] = pd.Categorical([f"s{n}" for n in random.integers(0, 40, COUNT)])
    rows["seat"] = pd.Categorical([f"{'AB'[n % 2]}/{n}/{'PS'[n % 3 > 0]}" for n in range(COUNT)])
    for name in ("title", "body"):
        words = random.choice(["ash", "birch", "cedar", "elm", "fir", "oak"], (COUNT, 5))
        rows[name] = pd.Series(map(" ".join, words), dtype="str")
    rows.loc[::23, ["a", "shop", "title", "latitude"]] = np.nan
    return rows


def apply(name, rows, target, by_time=False):
    """What the move hands to the script for training, and the model that it returns."""
    seen = {}

    def inner(rows, target, context):
        seen.update(rows=rows, target=target, context=context)
        mean, names = target.mean(axis=0), list(rows)

        def predict(new):
            assert list(new) == names
            seen["new"] = new
            return np.tile(mean, (len(new), 1))

        return Predictor(predict)

    timing = {"times": np.arange(len(rows)), "time_columns": ("when",)} if by_time else {}
    context = Context(problem="regression", loss="squared", **timing)
    return seen, importlib.import_module(f"agent.moves.{name}").wrap(inner, rows, target, context)


def noise(seed=1):
    return 5 + np.random.default_rng(seed).normal(size=(COUNT, 1))


@pytest.mark.parametrize("name", WRAPPERS)
def test_a_move_changes_what_the_script_sees_and_predicts_any_rows(name):
    rows, target = rich_rows(), noise() + 3 * rich_rows()[["b"]].abs().to_numpy()
    seen, model = apply(name, rows, target, by_time=bool(MOVES[name].needs.splits))
    assert (
        list(seen["rows"]) != list(rows)
        or not np.allclose(seen["target"], target)
        or seen["context"].sample_weight is not None
    )
    one = rows[:1].assign(
        shop=pd.Categorical(["new"]), seat=pd.Categorical([None], ["x"]), b=np.nan
    )
    for new in (one, rows):
        found = cloudpickle.loads(cloudpickle.dumps(model)).predict(new)
        assert found.shape == (len(new), 1)
        assert np.isfinite(found).all()
    assert found.mean() == pytest.approx(target.mean(), rel=0.05)


@pytest.mark.parametrize("name", [n for n in WRAPPERS if MOVES[n].family in ("encode", "stack")])
def test_no_added_column_tells_a_row_its_own_label(name):
    target = noise()
    seen, _ = apply(name, rich_rows(), target)
    columns = pd.DataFrame(numeric_matrix(seen["rows"]))
    varied = columns.loc[:, columns.std() > 1e-9]
    assert varied.corrwith(pd.Series(target[:, 0])).max() < 0.2


def test_target_encoding_finds_the_effect_of_each_level():
    rows = rich_rows()
    effect = rows["shop"].cat.codes.to_numpy()[:, None] % 2 * 4.0
    seen, _ = apply("target_encoding", rows, effect + noise())
    assert np.corrcoef(seen["rows"]["mean by shop 0"], effect[:, 0])[0, 1] > 0.95


def test_split_codes_reads_letters_and_numbers():
    added = apply("split_codes", rich_rows(), noise())[0]["rows"].iloc[7]
    assert [added[f"seat part {place}"] for place in range(3)] == ["B", 7.0, "S"]


def test_a_training_row_does_not_count_itself():
    seen, model = apply("count_encoding", rich_rows(), noise())
    model.predict(rich_rows()[:1])
    assert (seen["rows"]["seat count"] == 0).all()
    assert seen["new"]["seat count"][0] == pytest.approx(np.log(2))


def test_ratios_finds_the_pair_that_matters():
    rows = rich_rows()[list("bcdef")].abs() + 0.5
    seen, _ = apply("ratios", rows, (rows["b"] / rows["c"]).to_numpy()[:, None])
    first_added = seen["rows"].columns[5]
    assert set(first_added.split()[::2]) == {"b", "c"}


def test_recent_history_never_looks_ahead():
    rows = rich_rows()
    seen, model = apply("recent_history", rows[:300], noise()[:300], by_time=True)
    model.predict(rows[300:320].reset_index(drop=True))
    early = seen["new"]
    model.predict(rows[300:].reset_index(drop=True))
    pd.testing.assert_frame_equal(seen["new"][:20], early)


@pytest.mark.parametrize("name", [name for name, m in MOVES.items() if m.family == "params"])
def test_a_parameter_move_changes_just_what_it_declares(name):
    params = scripts.recipes()[scripts.versioned("lightgbm")].params
    changed = importlib.import_module(f"agent.moves.{name}").change(params)
    assert tuple(key for key in params if changed[key] != params[key]) == MOVES[name].needs.params


@pytest.mark.parametrize("name", [n for n in WRAPPERS if MOVES[n].family in ("target", "stack")])
def test_a_move_copes_when_a_selection_before_it_left_one_number(name):
    rows = rich_rows()[["b"]]
    _, model = apply(name, rows, noise(), by_time=True)
    assert model.predict(rows).mean() == pytest.approx(5, rel=0.05)
