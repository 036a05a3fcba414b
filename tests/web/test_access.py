import httpx
import pytest
from web.driving import client_of, running

from inkgrad.web import access


@pytest.mark.parametrize("host", ["other.example", "localhost.other.example", "127.0.0.1.example:80", "a@localhost"])
@pytest.mark.parametrize("path", ["", "api/files"])
def test_another_host_is_refused(api, studio, host, path):
    answer = api.get(studio + path, headers={"Host": host})
    assert answer.status_code == 403
    assert "Host" in answer.json()["error"]


@pytest.mark.parametrize("origin", ["http://other.example", "null", "http://127.0.0.1", "http://127.0.0.1:1"])
def test_another_origin_is_refused_and_changes_nothing(api, origin):
    answer = api.post("files?name=a.png", content=b"a", headers={"Origin": origin})
    assert answer.status_code == 403
    assert "Origin" in answer.json()["error"]
    assert api.get("files").json()["files"] == []


@pytest.mark.parametrize("host", ["localhost:8028", "127.0.0.1:9000", "[::1]:8028", "LOCALHOST"])
def test_this_computers_own_names_are_admitted(api, host):
    assert api.get("about", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize("path", ["files?name=a.png", "read", "draw"])
def test_an_upload_over_the_limit_is_refused(api, monkeypatch, path, declared):
    monkeypatch.setattr(access, "MAX_UPLOAD", 2**20)
    monkeypatch.setattr(access, "MAX_MESSAGE", 2**20)
    content = bytes(2**20 + 1)
    answer = api.post(path, content=content if declared else iter([content[:1000], content[1000:]]))
    assert (answer.status_code, answer.json()) == (413, {"error": "the upload is over the limit of 1 MiB"})
    assert api.get("files").json()["files"] == []


def test_only_a_loopback_address_goes_without_a_key():
    assert access.key_for("127.0.0.1") is None
    assert access.key_for("::1") is None
    assert len({access.key_for(address) for address in ("0.0.0.0", "::", "192.0.2.1")} - {None}) == 3


def test_the_key_in_the_link_admits_a_browser_from_then_on(tmp_path):
    with running(tmp_path / "store", key="sesame") as link, client_of(link.partition("?")[0]) as api:
        assert [api.get(f"files{query}").status_code for query in ("", "?key=wrong", "?key=sesame")] == [403, 403, 200]
        assert api.get(link, follow_redirects=True).url == httpx.URL(link.partition("?")[0])
        assert api.get("files").status_code == 200
