import pickle
from dataclasses import replace

import numpy as np
import pytest

from agent.harness.bench import Bench, Design
from agent.harness.objective import Objective
from agent.search.stages import designs
from agent.task.model import Split
from tests.tasks import task_of


def bench_of(folder, split=None, rows=200, folds=5):
    task = task_of("regression")
    task = replace(task, split=split or task.split, test=task.train[:7])
    return task, Bench(
        task, "task", Objective(task), Design(rows=rows, folds=folds, seed=0), folder
    )


def test_a_fold_is_staged_with_its_training_labels_alone(tmp_path):
    task, bench = bench_of(tmp_path)
    rows = pickle.loads(bench.rows_file.read_bytes())
    assert list(rows) == list(task.train)
    assert sorted(bench.index) == list(range(200))
    for fit, valid in enumerate(bench.valid):
        fold = np.load(bench.fold_file(fit))
        assert set(fold["target"][:, 0]) == set(np.delete(task.target[:, 0], valid))
        assert list(rows["a"][fold["valid"]]) == list(task.train["a"][valid])
        assert list(valid) != sorted(valid)


@pytest.mark.parametrize(
    ("split", "folds"), [(Split(kind="time", keys=np.arange(200.0)), 5), (None, 1)]
)
def test_after_a_time_split_or_a_holdout_the_submission_is_refitted_on_everything(
    tmp_path, split, folds
):
    _, bench = bench_of(tmp_path, split, folds=folds)
    *scored, refit = (np.load(bench.fold_file(fit)) for fit in range(bench.fits))
    assert (len(refit["train"]), len(refit["test"])) == (200, 7)
    assert all(len(fold["valid"]) and not len(fold["test"]) for fold in scored)


def test_a_subset_has_another_id_so_that_its_scores_never_meet_the_whole_tables(tmp_path):
    assert bench_of(tmp_path, rows=100)[1].id != bench_of(tmp_path)[1].id


@pytest.mark.parametrize(
    ("rows", "folds"), [(500, [10]), (20_000, [5]), (85_000, [5, 5]), (5_000_000, [5, 1])]
)
def test_larger_tables_get_fewer_folds_and_a_subset_first(rows, folds):
    found = designs(rows, lambda count: count / 10_000, capacity=100, seed=0, frugal=False)
    assert [design.folds for design in found] == folds
    assert found[-1].rows * min(5, 2 * found[-1].folds) / 10_000 <= 45


@pytest.mark.parametrize(("rows", "folds"), [(2000, 5), (20_000, 3)])
def test_many_images_get_three_folds(rows, folds):
    (found,) = designs(rows, lambda _: 1, capacity=100, seed=0, frugal=True, media=True)
    assert found.folds == folds


def test_a_subset_that_would_save_little_is_not_taken():
    found = designs(20_000, lambda count: 2 + count / 10_000, capacity=40, seed=0, frugal=False)
    assert [(design.rows, design.folds) for design in found] == [(20_000, 5)]
