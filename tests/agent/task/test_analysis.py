import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

from agent.task.analysis import analyze
from memory.errors import InputError
from tests.agent.task.tables import churn_competition, customers, task_of

pytestmark = pytest.mark.filterwarnings("error")
TABLE = customers()


def numbers(rows=60, **columns):
    return pd.DataFrame({"size": np.random.default_rng(1).normal(size=rows), **columns})


def test_a_competition_is_understood_from_its_public_files_alone(tmp_path):
    folder = churn_competition(tmp_path / "churn")
    (folder / "competition.json").write_text("not for analysis")
    for source in (folder, folder / "prepared/public"):
        task = analyze(source)
        assert (task.name, task.folder, task.kind) == ("churn", folder, "binary")
        assert (task.metric.name, task.id_column) == ("accuracy", "customer_id")
        assert (task.target_columns, task.classes) == (("churned",), ("no", "yes"))
        dtypes = ["datetime64[s]", "category", "float64", "float64", "str"]
        assert task.train.dtypes.tolist() == task.test.dtypes.tolist() == dtypes
        assert task.test.visits.tolist() == customers(80).visits.tolist()[:59:-1]


def test_analysis_loads_no_slow_library(tmp_path):
    code = (
        "import sys; from agent.task import analysis, folds, grading, profile, submission;"
        "profile.task_record(analysis.analyze(sys.argv[1]));"
        "print({'scipy', 'sklearn', 'openpyxl'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, churn_competition(tmp_path)]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "set()\n"


def test_tables_may_be_zipped_json_under_other_names(tmp_path):
    with zipfile.ZipFile(tmp_path / "en_train.zip", "w") as archive:
        archive.writestr(
            "t.json", TABLE.assign(later=1).to_json(orient="records", date_format="iso")
        )
    TABLE.drop(columns="churned").to_parquet(tmp_path / "test_2.parquet")
    TABLE[["customer_id", "churned"]].to_csv(tmp_path / "sampleSubmission.csv", index=False)
    (tmp_path / "images").mkdir()
    task = analyze(tmp_path)
    assert (len(task.train), len(task.test), task.target_columns) == (60, 60, ("churned",))
    assert ["'later'" in warning for warning in task.warnings] == [True]


def test_labels_in_a_file_of_their_own_are_joined_by_id(tmp_path):
    for name in ("train", "test"):
        TABLE.drop(columns="churned").to_csv(tmp_path / f"{name}.csv", index=False)
    TABLE[["customer_id", "churned"]][::-1].to_csv(tmp_path / "train_labels.csv", index=False)
    assert analyze(tmp_path).target[:, 0].tolist() == (TABLE.churned == "yes").tolist()


@pytest.mark.parametrize(
    ("cells", "dtype", "first"),
    [
        (["?", "1.5", "2.5"], "float64", np.nan),
        (["TRUE", "false", None], "float64", 1),
        (["inf", "1", "2"], "float64", np.nan),
        (["1e300", "1", "2"], "float64", np.nan),
        (["１２", "1", "2"], "float64", 12),
        (["\ud800b", "c"], "category", "?b"),
        (["12%", "5%", "7.5%"], "float64", 0.12),
        (["1", "2", "3+"], "category", "1"),
        (["02134", "10001", "94103"], "category", "02134"),
        (["12 kg", "3 lb", "4 kg"], "category", "12 kg"),
        (["PRO", "pro", "pro", "basic"], "category", "pro"),
        ([f"B/{n}/P" for n in range(60)], "category", "B/0/P"),
        ([f"Anna Smith{'e' * n}" for n in range(60)], "str", "Anna Smith"),
        (["0001-01-01", "9999-12-31", "2020-02-30"] + ["2020-02-03"] * 57, "datetime64[s]", None),
    ],
)
def test_a_column_gets_its_kind(cells, dtype, first):
    column = task_of(
        TABLE.assign(x=pd.Series(np.resize(np.array(cells, object), 60), dtype=object))
    ).train.x
    assert column.dtype == dtype
    if dtype == "datetime64[s]":
        assert [column[0].year, column[1].year, column[2]] == [1, 9999, pd.NaT]
    else:
        assert column[0] == first or (pd.isna(first) and pd.isna(column[0]))


def test_a_stray_word_among_numbers_is_missing_with_a_warning():
    task = task_of(TABLE.assign(x=["about 3", *map(str, range(59))]))
    assert task.train.x.isna().tolist() == [True] + [False] * 59
    assert "'about 3'" in task.warnings[0]


def test_an_id_stays_only_if_its_parts_mean_something():
    assert "customer_id" not in task_of(TABLE).train
    task = task_of(TABLE.assign(customer_id=[f"{n // 3:04}_{n % 3:02}" for n in range(60)]))
    assert (task.id_column, task.train.customer_id.dtype) == ("customer_id", "category")


def test_odd_and_repeated_names_are_kept_apart():
    names = ["id", "when [utc]", 'the "plan"', "сумма", "сумма", "a,b", "Churned "]
    task = task_of(TABLE.set_axis(names, axis=1))
    assert list(task.train) == ["when [utc]", 'the "plan"', "сумма", "сумма_2", "a,b"]
    assert task.train["сумма_2"].tolist() == TABLE.visits.tolist()


def test_test_rows_may_differ_in_headers_levels_and_gaps():
    test = TABLE[:3].assign(plan=["pro", "gold", None], spend=[1, None, 2])
    task = task_of(TABLE, test=test.rename(columns={"signed_up": "Signed Up", "plan": " PLAN"}))
    assert task.test.plan.tolist()[:2] == ["pro", "gold"]
    assert task.test.dtypes.equals(task.train.dtypes)
    assert task.test.spend.isna().tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("labels", "options", "kind", "classes"),
    [
        ([0, "0", 1, "1.0"], {}, "binary", ("0", "1")),
        (["NA", "EU", "None"], {}, "multiclass", ("EU", "NA", "None")),
        (["churned", "not churned"], {}, "binary", ("not churned", "churned")),
        (["Yes", "no", "YES"], {}, "binary", ("no", "Yes")),
        (["caf\u00e9", "cafe\u0301", "tea"], {}, "binary", ("café", "tea")),
        (["10", "9", "02"], {}, "multiclass", ("02", "9", "10")),
        (["high", "low", "medium"], {"metric": "qwk"}, "multiclass", ("low", "medium", "high")),
        ([1, 2, 3, 4, 5], {"metric": "rmse"}, "regression", ()),
        ([1, 2, 3, 4, 5], {"task": "regression"}, "regression", ()),
        ([0.5, 1.25, 7.0], {}, "regression", ()),
    ],
)
def test_a_target_gets_its_kind_and_classes(labels, options, kind, classes):
    task = task_of(numbers(y=np.resize(np.array(labels, object), 60)), "y", **options)
    assert (task.kind, task.classes) == (kind, classes)


def test_several_targets_are_labels_or_quantities():
    bits = numbers(a=np.arange(60) % 2, b=np.arange(60) // 30)
    assert task_of(bits, ("a", "b")).kind == "multilabel"
    assert task_of(bits.assign(b=np.arange(60)), ("a", "b")).kind == "multi_regression"


def test_rows_without_a_usable_target_are_left_out():
    task = task_of(numbers(y=[None, "inf", "NA", *np.arange(57) / 2]), "y")
    assert task.target[:, 0].tolist() == list(np.arange(57) / 2)
    assert task.train["size"].tolist() == numbers()["size"].tolist()[3:]
    assert task.warnings[0].startswith("Left out: 3 rows")


@pytest.mark.parametrize(
    "leak",
    [
        TABLE.churned.map({"yes": "closed", "no": "open"}),
        (TABLE.churned == "yes") + np.linspace(0, 0.05, 60),
        TABLE.signed_up.where(TABLE.churned == "yes"),
    ],
)
def test_a_column_that_gives_the_class_away_is_dropped(leak):
    task = task_of(TABLE.assign(leak=leak))
    assert "leak" not in task.train
    assert "'leak' leaks the target" in task.warnings[0]


def test_a_rescaled_target_leaks_but_a_strong_feature_does_not():
    table = TABLE.assign(cents=TABLE.spend * 100, close=TABLE.spend + TABLE.visits / 10)
    assert {"cents", "close"} & set(task_of(table, "spend").train) == {"close"}
    assert "spend" in task_of(TABLE.assign(churned=TABLE.spend > 900)).train


def test_a_table_of_text_alone_is_a_text_task():
    assert task_of(TABLE[["remark", "churned"]]).modality == "text"
    assert task_of(TABLE).modality == "tabular"


def test_options_name_the_id_and_drop_columns():
    task = task_of(TABLE, id_column="Visits", drop=("remark", "spend"))
    assert (task.id_column, list(task.train)) == ("visits", ["signed_up", "plan"])


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE, {"target": ()}, "Name it with --target"),
        (TABLE, {"target": "left"}, "no column 'left'.*'churned'"),
        (TABLE, {"drop": ("nothing",)}, "which --drop names"),
        (TABLE, {"drop": ("churned",)}, "cannot also be dropped"),
        (TABLE, {"metric": "rmse"}, "does not suit"),
        (TABLE, {"task": "regression"}, "does not suit"),
        (TABLE, {"task": "ranking"}, "Unknown task"),
        (TABLE, {"target": "spend", "metric": "rmsle"}, "0 or more"),
        (TABLE, {"target": "spend", "output": "labels"}, "regression has no labels"),
        (TABLE, {"target": "remark"}, "is free text"),
        (TABLE, {"time_column": "plan"}, "neither dates nor numbers"),
        (TABLE, {"gap": "7d"}, "needs a time order"),
        (TABLE, {"time_column": "signed_up", "gap": "soon"}, "Cannot read --gap"),
        (TABLE, {"test": TABLE.assign(spend="a lot")}, "holds numbers in the training rows"),
        (TABLE[:0], {}, "empty"),
        (TABLE[:5], {}, "at least 10"),
        (TABLE.assign(churned="no"), {}, "one class only"),
        (TABLE.assign(churned=["lots", *range(59)]), {}, "must hold numbers, but has 'lots'"),
        (TABLE[["customer_id", "churned"]], {}, "no column left"),
        (numbers(2001, churned=range(2001)), {"task": "multiclass"}, "2,001 classes"),
    ],
)
def test_bad_input_gets_a_message_with_its_cause(table, options, message):
    with pytest.raises(InputError, match=message):
        task_of(table, **options)


def test_a_missing_path_or_an_empty_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="no file or folder"):
        analyze(tmp_path / "gone")
    with pytest.raises(InputError, match="no training table"):
        analyze(tmp_path)
