import base64
import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from web.driving import client_of, encoded, penned, when_read

import inkgrad
from inkgrad import Learner, nn, optim, report
from inkgrad.web.drawing import DrawingReader


def pixels_of(data_url):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(data_url.partition(",")[2]))))


@pytest.mark.parametrize("text", ["7", "1", "2038", "4.7"])
def test_a_drawing_is_read(api, text):
    answer = api.post("draw", content=encoded(penned(text))).json()
    assert (answer["text"], answer["inside"]) == (text, None)
    assert pixels_of(answer["numbers"][0]["seen"]).shape[0] == 32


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
    learner = Learner(digits, network := ByRows(), optim.SGD(network.parameters(), 0.1), callbacks=[])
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
    assert [page["text"] for page in pages] == ["2038", "473\n80"]
    assert pages == [page.to_dict() for page in inkgrad.reader.Reader().read_pages(document, "two.pdf")]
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
    texts = [a + b + c for a in "23478" for b in "02" for c in "03"]

    def client(text):
        picture = encoded(penned(text, height=60))
        with client_of(studio) as reading, client_of(classifier_studio) as classifying:
            reading.post("files", params={"name": text}, content=picture).raise_for_status()
            drawn = reading.post("draw", content=picture).json()
            (page,) = reading.post("read", content=picture).json()["pages"]
            return drawn["text"], page["text"], classifying.post("draw", content=picture).json(), picture

    with ThreadPoolExecutor(20) as clients:
        answers = list(clients.map(client, texts))
    assert [answer[:2] for answer in answers] == [(text, text) for text in texts]
    assert {file["name"]: file["pages"][0]["numbers"][0]["text"] for file in when_read(api)["files"]} == {
        text: text for text in texts
    }
    with client_of(classifier_studio) as alone:
        for *_, in_the_crowd, picture in answers:
            assert in_the_crowd == alone.post("draw", content=picture).json()
