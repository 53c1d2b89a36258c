"""A classifier that is fitted, saved, applied and exported."""

import csv
import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import tpn
from tests.helpers import pattern_images, printed, refusal, save_image
from tpn import plugins
from tpn.cli import predict
from tpn.neighbours.space import Space
from tpn.predict.readout import distil
from tpn.predict.transduction import Transduction

WITHOUT_TORCH = """
import json, sys, numpy, onnxruntime
session = onnxruntime.InferenceSession("m.onnx")
classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
assert "torch" not in sys.modules
print(json.dumps([classes[n] for n in session.run(None, {"images": numpy.load("images.npy")})[0].argmax(1)]))
"""


def test_it_is_saved_applied_and_exported_without_its_images(run, truth, capsys):
    shutil.copytree(run, "run")
    printed(predict, capsys, "--run", "run", "--labelled", "known", "--unlabelled", "pool", "--save", "m.safetensors")
    shutil.rmtree("known"), shutil.rmtree("run")
    loose = Path(next(iter(truth))).rename("loose.png")
    result, _ = printed(
        predict, capsys, "--model", "m.safetensors", "--unlabelled", "pool", "pool/deep", loose, "--onnx", "m.onnx"
    )
    with open("predictions.csv", encoding="utf-8-sig") as file:
        assert len(list(csv.DictReader(file))) == result["images"] == len(truth)
    files = tpn.image_files("pool")
    expected = [truth[file] for file in files]
    assert tpn.load("m.safetensors").predict("pool").tolist() == expected
    np.save("images.npy", np.stack([np.asarray(Image.open(file))[..., None] for file in files]))
    assert json.loads(subprocess.check_output([sys.executable, "-c", WITHOUT_TORCH])) == expected
    assert "exists already" in refusal(predict, capsys, "--model", "m.safetensors", "--onnx", "m.onnx")
    assert "has no classes" in refusal(predict, capsys, "--model", run, "--unlabelled", "pool")


def test_an_image_gets_the_same_result_alone_and_in_any_form(run):
    images, labels = pattern_images(3, seed=4)
    classifier = tpn.Classifier(run).fit(images, np.where(np.arange(36) % 6, -1, 10 * labels))
    assert classifier.classes_.tolist() == [0, 10, 20] and (classifier.predict(images) == 10 * labels).all()
    together, one = classifier.predict_proba(images)[7], images[7]
    for form in (
        one,
        one[..., 0] / 255,
        Image.fromarray(one[..., 0]),
        torch.tensor(one).permute(2, 0, 1),
        torch.tensor(one),
        save_image(Path("a.png"), one),
    ):
        assert np.allclose(classifier.predict_proba(form), together, atol=1e-3)
    Path("broken.png").touch()
    assert classifier.predict(["broken.png", "a.png", "a.png"]).tolist() == [None, 0, 0]
    assert classifier.predict([]).shape == (0,)


def test_its_file_does_not_grow_with_the_pool(run):
    images, labels = pattern_images(2, each=300, seed=4)
    for name, pool in (("few", images[:9]), ("many", images)):
        tpn.Classifier(run).fit(images[::100], labels[::100], unlabelled=pool).save(f"{name}.safetensors")
    assert Path("few.safetensors").stat().st_size == Path("many.safetensors").stat().st_size


@pytest.mark.parametrize("dim", [4, 60])
def test_it_agrees_with_the_fit_on_a_pool_of_mixed_classes(dim):
    rng, cluster = np.random.default_rng(0), np.arange(3000) % 12
    x = (rng.normal(size=(12, dim))[cluster] + 0.03 * dim * rng.normal(size=(3000, dim))).astype(np.float32)
    fitted = Transduction(Space(x), np.where(np.arange(3000) < 24, cluster % 3, -1), 3)
    accuracies = [
        (scores.argmax(1).numpy() == cluster % 3).mean()
        for scores in (distil(fitted)(torch.from_numpy(x)), fitted.probabilities)
    ]
    assert accuracies[0] > accuracies[1] - 0.015


def test_it_keeps_the_scale_of_deep_images(run):
    rng = np.random.default_rng(0)
    for name, top in (("dim", 500), ("bright", 4000)):
        for number in range(3):
            save_image(Path(f"known/{name}/{number}.png"), rng.integers(top, size=(28, 28), dtype=np.uint16))
    tpn.Classifier(run).fit("known").save("m.safetensors")
    save_image(Path("new.png"), rng.integers(500, size=(28, 28), dtype=np.uint16))
    assert tpn.load("m.safetensors").predict("new.png").tolist() == ["dim"]


def test_tensor_labels_overshooting_floats_and_pickling_change_nothing(run):
    images, labels = pattern_images(3, seed=4)
    images[:, 0, 0], images[:, 0, 1] = 255, 0
    classifier = tpn.Classifier(run).fit(images, torch.tensor(np.where(np.arange(36) % 6, -1, labels)))
    assert classifier.classes_.tolist() == [0, 1, 2]
    resized = images / 255.0
    resized[:, 0, 0], resized[:, 0, 1] = 1.1, -0.1
    expected = classifier.predict_proba(images)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(classifier)).predict_proba(resized), expected)


@pytest.mark.parametrize(
    ("images", "message"),
    [
        (b"JFIF" * 100_000, "of type bytes"),
        (None, "of type NoneType"),
        ([(np.zeros((28, 28)), 1)], "of type tuple"),
        (np.zeros((3, 28, 28), np.uint8), "one colour image or three grey"),
        (np.full((28, 28), np.nan), "no finite pixel"),
    ],
    ids=["bytes", "none", "pair", "channels first", "nan"],
)
def test_what_is_no_image_is_refused(images, message):
    with pytest.raises(tpn.InputError, match=message):
        tpn.embed(images, "conv4", 28)


def test_likely_slips_are_named(run, truth):
    with pytest.raises(tpn.InputError, match="unlabelled='pool'"):
        tpn.Classifier(run).fit("known", "pool")
    with pytest.raises(tpn.InputError, match="is an image with no label"):
        tpn.Classifier(run).fit(tpn.image_files("known"))
    with pytest.raises(tpn.InputError, match="give an instance"):
        tpn.Classifier(torch.nn.Flatten)
    with pytest.raises(tpn.InputError, match="not this module"):
        tpn.evaluate(run, encoder=torch.nn.Flatten())


def test_a_loaded_encoder_is_saved_whole(run, truth):
    classifier = tpn.Classifier(tpn.load_encoder(run)).fit("known")
    classifier.save("m.safetensors")
    plugins._objects.clear()
    np.testing.assert_allclose(
        tpn.load("m.safetensors").predict_proba("pool"), classifier.predict_proba("pool"), atol=1e-5
    )
