import time

import pytest

from agent.clock import speed
from agent.harness.supplies import Supplies
from agent.scripts import Needs
from agent.task.analysis import analyze
from agent.task.inventory import total_bytes
from tests import layouts


def test_an_extraction_that_has_begun_counts_for_what_is_left_of_it(tmp_path, monkeypatch):
    monkeypatch.setenv("PRECEDENT_CACHE", str(tmp_path / "cache"))
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    task = analyze(layouts.images(tmp_path / "competition"))
    supplies = Supplies(task, tmp_path, print, cores=1)
    needs = Needs(features=("outlines",), files=True)
    whole = supplies.seconds(needs)
    supplies.request(needs)
    while not supplies.next_job(1000, None):  # the files are being staged
        time.sleep(0.01)
    assert supplies.backlog() == pytest.approx(whole) and whole > 0
    now[0] = 0.75 * whole / speed()
    assert supplies.backlog() == pytest.approx(0.25 * whole)


def test_an_extraction_that_can_no_longer_finish_is_not_begun(tmp_path, monkeypatch):
    monkeypatch.setenv("PRECEDENT_CACHE", str(tmp_path / "cache"))
    supplies = Supplies(analyze(layouts.images(tmp_path / "competition")), tmp_path, print, cores=1)
    quick, slow = Needs(features=("dinov2_84",)), Needs(features=("dinov2_224",))
    for needs in (quick, slow):
        supplies.request(needs)
    supplies.give_up_beyond(supplies.seconds(slow) - 1)
    assert (supplies.lost(quick), supplies.lost(slow)) == (False, True)
    assert supplies.backlog() == pytest.approx(supplies.seconds(quick))


def test_files_are_weighed_whether_loose_or_in_an_archive(tmp_path):
    task = analyze(layouts.images(tmp_path / "competition"))
    each = len(layouts.picture(0, 0))
    assert total_bytes(task.media) == pytest.approx(79 * each, rel=0.05)
