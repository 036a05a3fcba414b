import base64
import io
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from web.driving import client_of, encoded, penned, running, when_read

import inkgrad
from inkgrad import Learner, nn, optim, report
from inkgrad.reader import Reader
from inkgrad.reader.networks import SHIPPED_MODEL, companion
from inkgrad.web.drawing import DrawingReader


def pixels_of(data_url):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(data_url.partition(",")[2]))))


@pytest.mark.parametrize("text", ["7", "2038", "00020"])
def test_a_drawing_is_read(api, text):
    answer = api.post("draw", content=encoded(penned(text))).json()
    assert (answer["text"], answer["inside"]) == (text, None)
    assert pixels_of(answer["numbers"][0]["seen"]).shape[0] == 32


def test_the_pads_marks_are_grouped_into_numbers_and_lines(api):
    def boxes(grey):
        numbers = api.post("draw", content=encoded(grey)).json()["numbers"]
        return [(number["line"], pytest.approx(number["box"], abs=12)) for number in numbers]

    two_lines = np.vstack([np.hstack([penned("20"), penned("47")]), penned("3.28", size=(568, 250))])
    two_lines[20:24, 280:284] = 0  # a stray dot
    wanted = [(1, [70, 70, 212, 170]), (1, [354, 70, 498, 172]), (2, [70, 320, 332, 424])]
    assert boxes(two_lines) == wanted and boxes(255 - two_lines) == wanted


def test_a_photo_sent_as_a_drawing_is_read_as_a_page(api):
    photo = (0.8 * penned("2038") + np.random.default_rng(0).uniform(0, 20, penned("2038").shape)).astype(np.uint8)
    answer = api.post("draw", content=encoded(photo)).json()
    assert answer["confidence"] == Reader().read(encoded(photo)).confidence > 0


def test_a_blank_drawing_holds_no_number(classifier_studio):
    with client_of(classifier_studio) as api:
        answer = api.post("draw", content=encoded(np.full((200, 300), 255, np.uint8))).json()
    assert (answer["numbers"], answer["inside"]) == ([], None)


@pytest.mark.parametrize(("query", "place"), [("", 2), ("?digit=0", 0), ("?digit=9", 2)])
def test_what_is_shown_of_a_classifier_is_what_it_computes(classifier_studio, classifier, query, place):
    with client_of(classifier_studio) as api:
        answer = api.post(f"draw{query}", content=encoded(penned("203"))).json()
    inside = answer["inside"]
    assert (answer["text"], inside["digit"], len(inside["digits"])) == ("203", place, 3)

    w1, b1, w2, b2 = (parameter.data for parameter in inkgrad.load(classifier).network.parameters())
    hidden = np.maximum(pixels_of(inside["digits"][place]).reshape(784) / 255 @ w1 + b1, 0)
    odds = np.exp(hidden @ w2 + b2)
    (layer,) = inside["layers"]
    assert inside["probabilities"] == pytest.approx(odds / odds.sum(), abs=1e-4)
    assert np.array(layer["levels"]) * layer["peak"] / 255 == pytest.approx(hidden, abs=hidden.max() / 255)
    assert str(odds.argmax()) == "203"[place]


def test_a_drawn_digit_is_as_sure_as_its_classifier(classifier):
    answer = DrawingReader(inkgrad.load(classifier)).answer(encoded(penned("3")))
    (number,) = answer["numbers"]
    assert number["confidence"] == pytest.approx(max(answer["inside"]["probabilities"]), abs=0.02)


def test_a_reader_with_its_own_finder_and_judge_is_served_with_them(tmp_path):
    for file in SHIPPED_MODEL.parent.glob("*.safetensors"):
        shutil.copy(file, tmp_path)
    mine, picture, digests = tmp_path / SHIPPED_MODEL.name, encoded(penned("2038")), set()
    for _ in range(2):
        judge = inkgrad.load(companion(mine, "judge"))
        for parameter in judge.network.parameters():
            parameter.data[...] *= 0.7
        judge.save(companion(mine, "judge"))
        with running(tmp_path / "store", mine) as url, client_of(url) as api:
            digests.add(api.get("about").json()["digest"])
            (page,) = api.post("read", content=picture).json()["pages"]
        assert page == Reader(mine).read(picture).to_dict() != Reader().read(picture).to_dict()
    assert len(digests) == 2  # so that a pile is read again


class ByRows(nn.Module):
    """Not a chain of layers: it maps the rows, and then runs through them."""

    def __init__(self):
        self.rows, self.step, self.out = nn.Linear(28, 6), nn.Linear(6, 6), nn.Linear(6, 10)

    def forward(self, x):
        rows = self.rows(x / 255).relu()
        state = rows[:, 0]
        for row in range(2, 28, 2):
            state = (self.step(state) + rows[:, row]).tanh()
        return self.out(state)


def test_a_network_of_any_shape_is_looked_into_and_reported(digits, tmp_path):
    learner = Learner(digits, network := ByRows(), optim.AdamW(network.parameters(), 0.01), callbacks=[])
    learner.fit()
    learner.save(file := tmp_path / "rows.safetensors")
    inside = DrawingReader(inkgrad.load(file)).answer(encoded(penned("7")))["inside"]
    first, *_, last = inside["layers"]
    assert (first["shape"], last["shape"], last["place"], len(inside["layers"])) == ((28, 6, 1), (6,), 14, 11)
    weight, bias = (parameter.data for parameter in network.rows.parameters())
    rows = np.maximum(pixels_of(inside["digits"][0]) / 255 @ weight + bias, 0).ravel()
    assert np.array(first["levels"]) * first["peak"] / 255 == pytest.approx(rows, abs=rows.max() / 255)
    assert "First-layer weights" in report.render(file, digits.test)


def test_read_answers_as_the_library_does_and_keeps_nothing(api):
    document = encoded(penned("2038"), penned("473", "80"), kind="PDF")
    pages = api.post("read", params={"name": "two.pdf"}, content=document).json()["pages"]
    assert [len(page["numbers"]) for page in pages] == [1, 2]
    assert pages == [page.to_dict() for page in Reader().read_pages(document, "two.pdf")]
    assert api.get("files").json()["files"] == []


@pytest.mark.parametrize(
    ("path", "content", "cause"),
    [
        ("draw", b"", "empty"),
        ("draw", b"some text", "not a PNG"),
        ("draw", encoded(penned("7"))[:200], "cannot decode"),
        ("draw?digit=-1", b"", "digit"),
        ("read?pattern=abc", b"", "pattern"),
        ("read?review_below=nan", b"", "from 0 to 1"),
        ("files", b"no name", "name"),
    ],
    ids=range(7),
)
def test_a_bad_request_is_told_its_cause(api, path, content, cause):
    answer = api.post(path, content=content)
    assert answer.status_code == 400
    assert cause in answer.json()["error"]


def test_a_form_is_told_to_be_a_file(api):
    assert "--data-binary" in api.post("files?name=a.png", files={"file": encoded(penned("7"))}).json()["error"]


def test_twenty_clients_at_once_each_get_their_own_answers(studio, classifier_studio, api):
    pictures = {a + b + c: encoded(penned(a + b + c, height=40)) for a in "23478" for b in "02" for c in "03"}

    def answers_to(picture):
        with client_of(studio) as reading, client_of(classifier_studio) as classifying:
            return reading.post("read", content=picture).json(), classifying.post("draw", content=picture).json()

    def client(name):
        api.post("files", params={"name": name}, content=pictures[name]).raise_for_status()
        return answers_to(pictures[name])

    with ThreadPoolExecutor(20) as clients:
        in_the_crowd = list(clients.map(client, pictures))
    assert in_the_crowd == list(map(answers_to, pictures.values()))
    texts = {name: read["pages"][0]["text"].split() for name, (read, _) in zip(pictures, in_the_crowd, strict=True)}
    kept = {file["name"]: file["pages"][0]["numbers"] for file in when_read(api)["files"]}
    assert {name: [one["text"] for one in numbers] for name, numbers in kept.items()} == texts
    assert len(set(map(tuple, texts.values()))) > 10
