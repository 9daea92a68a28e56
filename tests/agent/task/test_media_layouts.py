import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from agent.features import media
from agent.settings import TaskOptions
from agent.task.analysis import analyze
from agent.task.inventory import stage
from agent.task.submission import read_rows
from memory.errors import InputError
from tests import layouts


@pytest.mark.parametrize("labels_in", ["table", "folders", "names"])
def test_each_row_gets_its_own_image_under_a_name_that_tells_nothing(labels_in, tmp_path):
    task = analyze(layouts.images(tmp_path / "c", labels_in))
    assert (task.modality, task.kind, list(task.train)) == ("image", "binary", ["image"])
    stage(task.media, tmp_path / "staged")
    assert not any(word in name for name in task.media for word in ("cat", "dog", "train"))

    def runs_down(name):
        levels = media.picture(str(tmp_path / "staged" / name), 24)[..., 0].astype(float)
        return levels.mean(axis=0).std() > levels.mean(axis=1).std()

    misread = task.train["image"].map(runs_down).to_numpy() != task.target[:, 0]
    assert misread.sum() == (labels_in == "table")  # its corrupt file is a blank
    assert task.test["image"].map(runs_down).tolist() == [False] * 10 + [True] * 10


def test_a_lone_table_may_give_the_paths_of_its_images(tmp_path):
    public = layouts.images(tmp_path) / "prepared/public"
    table = pd.DataFrame({"photo": [f"test/{n}.png" for n in range(21)], "y": np.arange(21) // 11})
    table.to_csv(public / "mine.csv", index=False)
    task = analyze(public / "mine.csv", TaskOptions(target=("y",)))
    assert (task.modality, len(task.media)) == ("image", 20)
    assert "no image for 1 row," in task.warnings[0]
    assert read_rows(task.layout, public / "test").carried["photo"].tolist()[:2] == [
        "0.png",
        "1.png",
    ]


def test_names_of_images_that_are_not_there_are_refused(tmp_path):
    table = pd.DataFrame({"id": [f"{n}.jpg" for n in range(20)], "y": np.arange(20) % 2})
    files = {"train.csv": table, "test.csv": table[["id"]], "sample_submission.csv": table}
    with pytest.raises(InputError, match="no row names an image"):
        analyze(layouts.write(tmp_path, files))


@pytest.mark.parametrize(
    ("member", "size", "message"),
    [("../up.png", 9, "outside"), ("C:\\up.png", 9, "outside"), ("big.png", 2**20, "expands")],
)
def test_a_harmful_archive_is_refused(member, size, message, tmp_path, monkeypatch):
    monkeypatch.setattr("agent.task.inventory.SMALL_ARCHIVE_BYTES", 2**16)
    layouts.write(layouts.images(tmp_path), {"more.zip": {member: bytes(size), "other.png": b""}})
    with pytest.raises(InputError, match=f"more.zip .*{message}"):
        analyze(tmp_path)


def test_deep_tiffs_and_dicom_scans_are_stretched_to_bytes(tmp_path):
    import pydicom

    values = np.tile(np.array([1000, 3000], np.uint16), (2, 1))
    Image.fromarray(values).save(tmp_path / "deep.tif")
    scan = pydicom.Dataset()
    scan.SOPClassUID, scan.SOPInstanceUID = pydicom.uid.SecondaryCaptureImageStorage, "1.2.3"
    scan.set_pixel_data(values, "MONOCHROME1", 16)
    scan.save_as(tmp_path / "scan.dcm", enforce_file_format=True)
    assert media.grey_levels(tmp_path / "deep.tif")[0].tolist() == [0, 1]
    assert media.grey_levels(tmp_path / "scan.dcm")[0].tolist() == [1, 0]
    assert media.grey_levels(io.BytesIO(layouts.picture(1, 0, "JPEG"))).shape == (24, 24)


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        (layouts.sounds, ("audio", "multilabel", "roc_auc", "Id", ("Probability",))),
        (layouts.pixels, ("image_to_image", "image_to_image", "rmse", "id", ("value",))),
        (layouts.tokens, ("seq2seq", "seq2seq", "accuracy", "id", ("after",))),
        (layouts.spans, ("seq2seq", "span_extraction", "word_jaccard", "id", ("part",))),
    ],
)
def test_other_layouts_are_understood(layout, expected, tmp_path):
    folder = layout(tmp_path)
    (folder / "prepared/public/description.md").write_text("Scored by AUC." * ("audio" in expected))
    task = analyze(folder)
    assert (
        task.modality,
        task.kind,
        task.metric.name,
        task.id_column,
        task.target_columns,
    ) == expected
