"""The torch recipes and the pretrained extractors, in this process."""

import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from PIL import Image
from threadpoolctl import threadpool_limits

from agent.catalogue import recipe
from agent.contract import Context
from agent.features import cache, training
from agent.features.columns import located
from agent.features.extractors import EXTRACTORS, SENTENCE_MODEL
from agent.features.weights import fetch_weights
from agent.task.analysis import analyze
from agent.task.inventory import stage
from memory.errors import PrecedentError
from tests import layouts
from tests.tasks import fitted


@pytest.fixture(autouse=True)
def _one_thread():
    torch.set_num_threads(1)  # more would spin against the other tests
    with threadpool_limits(1):
        yield


def staged(layout, folder):
    task = analyze(layout(folder / "competition"))
    stage(task.media, folder / "media")
    return located(task.train, folder / "media"), task.target


def weights_of(name):
    try:
        return {name: fetch_weights(name)}
    except PrecedentError as error:
        pytest.skip(str(error))


def accuracy(strategy, rows, target, **context):
    model = fitted(strategy, rows[:40], target[:40], loss="log", **context)
    return ((model.predict(rows[40:].reset_index(drop=True)) > 0.5) == target[40:]).mean()


@pytest.mark.parametrize(
    ("extractor", "layout", "problem"),
    [
        ("spectra", layouts.sounds, "multilabel"),
        ("whisper", layouts.sounds, "multilabel"),
        ("dinov2_84", layouts.images, "binary"),
    ],
)
def test_an_extractors_features_tell_the_classes_apart(extractor, layout, problem, tmp_path):
    if name := EXTRACTORS[extractor].weights:
        cache.use({}, weights_of(name))
    strategy = recipe("media_head", extractor=extractor)
    assert accuracy(strategy, *staged(layout, tmp_path), problem=problem) > 0.9


def test_an_images_components_let_a_table_recipe_learn(tmp_path):
    cache.use({}, weights_of(EXTRACTORS["dinov2_126"].weights))
    strategy = replace(recipe("linear"), moves=("image_components@1",))
    assert accuracy(strategy, *staged(layouts.images, tmp_path), problem="binary") > 0.9


def test_an_images_size_is_a_column_and_an_unreadable_one_is_a_pixel(tmp_path):
    Image.new("L", (40, 10)).save(tmp_path / "wide.png")
    found = cache.features("sizes", [str(tmp_path / "wide.png"), str(tmp_path / "gone.png")])
    assert np.exp(found) == pytest.approx(np.array([[40, 10, 4], [1, 1, 1]]))


def test_image_sizes_let_a_table_recipe_tell_wide_from_tall(tmp_path):
    wide, paths = np.arange(50) % 2, [str(tmp_path / f"{n}.png") for n in range(50)]
    for number, path in enumerate(paths):
        Image.new("L", (20 + number, 9)[:: 1 if wide[number] else -1]).save(path)
    rows = pd.DataFrame({"photo": pd.Series(paths, dtype=object)})
    strategy = replace(recipe("linear"), moves=("image_sizes@1",))
    assert accuracy(strategy, rows, wide[:, None] * 1.0, problem="binary") == 1


def test_a_backbone_in_a_folder_is_fine_tuned_though_saved_in_half_precision(tmp_path, monkeypatch):
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16], depths=[1])
    transformers.ResNetModel(config).half().save_pretrained(tmp_path / "weights/own/tiny")
    monkeypatch.setenv("PRECEDENT_WEIGHTS", str(tmp_path / "weights"))
    strategy = recipe("fine_tuned_images", backbone="own/tiny", side=24, learning_rate=0.01)
    context = {"weights": weights_of("own/tiny"), "checkpoints": tmp_path, "problem": "binary"}
    assert accuracy(strategy, *staged(layouts.images, tmp_path), **context) > 0.9


def test_a_transformer_is_fine_tuned_on_pairs(tmp_path):
    moods = np.arange(50) % 2
    rows = pd.DataFrame({"about": "the film", "said": np.where(moods, "superb", "awful")})
    context = {"weights": weights_of(SENTENCE_MODEL), "checkpoints": tmp_path, "problem": "binary"}
    assert accuracy(recipe("fine_tuned_text"), rows, moods[:, None] * 1.0, **context) == 1


def test_a_network_maps_images_to_images(tmp_path):
    rows, target = staged(layouts.pixels, tmp_path)
    context = {"problem": "regression", "loss": "squared", "checkpoints": tmp_path}
    model = fitted(recipe("pixel_cnn", epochs=80), rows[:-252], target[:-252], **context)
    assert np.abs(model.predict(rows[-252:]) - target[-252:]).mean() < 0.08


def trained_line(folder, most_rows=99, **context):
    x, sizes = torch.linspace(-1, 1, 400)[:, None], []

    def batches(index, _):
        if len(index) > most_rows:
            raise torch.OutOfMemoryError
        sizes.append(len(index))
        return [x[index]]

    line = torch.nn.Linear(1, 1)
    context = Context(problem="regression", loss="squared", checkpoints=folder, **context)
    epochs = 10**9 if context.deadline else 8
    training.train(
        line, batches, lambda raw, index: (raw - 3 * x[index]).square().mean(), 400, context,
        epochs=epochs, size=32, rate=0.2, decay=0,
    )  # fmt: skip
    return line.weight.item(), max(sizes)


def test_running_out_of_memory_halves_the_batch_and_loses_nothing(tmp_path):
    assert trained_line(tmp_path, most_rows=10) == (pytest.approx(3, abs=0.05), 8)


def test_a_deadline_that_has_passed_still_leaves_a_model(tmp_path):
    assert np.isfinite(trained_line(tmp_path, deadline=time.time() - 1)[0])
