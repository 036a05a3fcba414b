import warnings
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from reader.drawn import digits, printed, scanned, written

import inkgrad
from inkgrad import Dataset, Learner, datasets, nn, optim
from inkgrad.errors import DataError, InkgradError
from inkgrad.reader.recognise.classifier import frame_like_mnist
from inkgrad.reader.train import training, tuning


@pytest.fixture(scope="module")
def mnist():
    return datasets.mnist().train[:20_000]


def classifier(x, y, high=255):
    rng = np.random.default_rng(0)
    layers = nn.Linear(x[0].size, 128, rng=rng), nn.ReLU(), nn.Linear(128, 10, rng=rng)
    network = nn.Sequential(nn.Normalize(float(x.mean()), high / 2), nn.Flatten(), *layers)
    learner = Learner(Dataset(x, y), network, optim.AdamW(network.parameters()), callbacks=[], seed=0)
    learner.fit(3, 3e-3, schedule=optim.one_cycle)
    return learner.as_model()


def test_framing_matches_mnists_own():
    originals = np.concatenate([some[:5] for some in digits(typical=True).values()])
    pasted = [np.pad(digit.repeat(5, 0).repeat(5, 1), ((3, 90), (70, 0))) / np.float32(255) for digit in originals]
    assert (
        np.mean(
            [np.corrcoef(frame_like_mnist(a).ravel(), b.ravel())[0, 1] for a, b in zip(pasted, originals, strict=True)]
        )
        > 0.85
    )


def test_a_hairline_is_framed_as_boldly_as_mnist():
    framed = [frame_like_mnist(written(digit, height=300, pen=2)) for digit in "0123456789"]
    assert np.mean(framed) == pytest.approx(33.3, rel=0.2)  # MNIST's mean pixel


@pytest.mark.parametrize("form", ["as it is", "flat floats", "dark on light"])
def test_any_classifier_reads_a_photo(mnist, form):
    x = {"as it is": mnist.x, "flat floats": mnist.x.reshape(-1, 784) / 255, "dark on light": 255 - mnist.x}[form]
    model = classifier(x, mnist.y, x.max())
    reading = inkgrad.read(scanned(written("30.62", height=90, pen=3), noise=3), model=model)
    assert reading.text == "30.62"
    assert reading.numbers[0].seen.shape == (28, 4 * 28)


def test_what_is_no_number_stays_rejected_with_a_classifier(mnist):
    assert inkgrad.read(scanned(printed("Total marks")), model=classifier(mnist.x, mnist.y)).numbers == []


def test_a_reader_saved_by_the_first_version_still_reads():
    reading = inkgrad.read(
        scanned(written("4085.6")), model=Path(__file__).with_name("fixtures") / "reader-0.1.safetensors"
    )
    assert reading.text == "4085.6" and reading.numbers[0].seen.shape[0] == 32


def test_a_model_of_tables_is_refused():
    rng = np.random.default_rng(0)
    with warnings.catch_warnings(action="ignore"):  # it learns little
        model = classifier(rng.normal(size=(200, 5)), np.arange(200) % 10)
    with pytest.raises(InkgradError, match="classifier of pictures"):
        inkgrad.read(scanned(written("1")), model=model)


def test_fine_tuning_learns_a_new_way_to_write_a_digit(tmp_path, monkeypatch):
    def mirrored_three(seed):
        return scanned(np.hstack([written(str(seed % 10), seed=seed), written("3", seed=seed)[:, ::-1][:, 10:]]))

    for seed in range(10):
        Image.fromarray(mirrored_three(seed)).save(tmp_path / f"{seed}.png")
    (tmp_path / "labels.csv").write_text("file,text\n" + "".join(f"{seed}.png,{seed}3\n" for seed in range(10)))
    monkeypatch.setattr(tuning, "TUNING_DOCUMENTS_PER_EPOCH", 20)
    training.train_reader(tmp_path / "mine.safetensors", data=tmp_path, epochs=3)

    def right(model):
        return sum(inkgrad.read(mirrored_three(seed), model=model).text == f"{seed % 10}3" for seed in range(20, 30))

    assert right(None) <= 3 and right(tmp_path / "mine.safetensors") >= 8
    assert inkgrad.read(scanned(written("4085.6")), model=tmp_path / "mine.safetensors").text == "4085.6"


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (None, "needs a labels.csv"),
        ("a,b\n1,2", "columns file and text"),
        ("file,text\na.png,12a", "'12a'"),
        ("file,text\na.png,12", "a.png: No such"),
    ],
)
def test_bad_labels_are_explained(tmp_path, labels, cause):
    if labels:
        (tmp_path / "labels.csv").write_text(labels)
    with pytest.raises(DataError, match=cause):
        training.train_reader(tmp_path / "mine.safetensors", data=tmp_path)


def test_a_label_that_a_spreadsheet_robbed_of_its_zero_is_refused(tmp_path):
    Image.fromarray(scanned(written("04276", pen=3), noise=2)).save(tmp_path / "a.png")
    (tmp_path / "labels.csv").write_text("file,text\na.png,4276\n")
    with pytest.raises(DataError, match=r"a\.png shows 04276, not 4276"):
        training.train_reader(tmp_path / "mine.safetensors", data=tmp_path)
