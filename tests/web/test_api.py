import asyncio
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from fastapi.testclient import TestClient

import hojae
from hojae.data.limits import LARGEST_REQUEST
from hojae.retrieval.stories import Stories
from hojae.web.app import new_app
from hojae.web.batcher import Batcher
from hojae.workflows.market import Market

READ_WHOLE = {"shortened": False, "uncovered": False}
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def client(files, sentiment):
    app = new_app(sentiment, Stories.load(files / "index"), Market(files / "bars.parquet"), ["localhost"])
    with TestClient(app, "http://localhost") as opened:
        yield opened


def test_the_api_answers_as_the_python_calls_do(client, files, sentiment):
    titles, moment = ["비트코인 급등", "코인 시장 급락"], "2000-02-01T09:00+09:00"
    scores = client.post("/api/score", json={"titles": titles}).json()["scores"]
    assert scores == [pytest.approx(sentiment(title)._asdict() | READ_WHOLE) for title in titles]

    results = client.post("/api/search", json={"query": "거래소 규제", "as_of": moment, "k": 100}).json()["results"]
    expected = hojae.search("거래소 규제", files / "index", as_of=moment, k=100)
    assert [story["title"] for story in results] == expected.title.tolist()
    assert max(candle["time"] for story in results for candle in story["candles"]) == "2000-01-31T23:00:00Z"

    matches = client.get("/api/match", params={"at": moment}).json()
    assert matches["vote"] == hojae.match(files / "bars.parquet", at=moment)["vote"]
    assert [len(chart["candles"]) for chart in (matches, *matches["matches"])] == [6] + [12] * 10
    assert matches["candles"][-1]["time"] == "2000-01-31T20:00:00Z"


def test_the_schema_describes_every_route(client):
    paths = client.get("/openapi.json").json()["paths"]
    assert set(paths) == {"/api/loaded", "/api/score", "/api/search", "/api/match"}
    for (operation,) in map(dict.values, paths.values()):
        assert "$ref" in operation["responses"]["200"]["content"]["application/json"]["schema"]


@pytest.mark.parametrize(
    ("path", "body", "message"),
    [
        ("score", '{"titles": ["\\ud800 "]}', "empty"),
        ("score", '{"titles": ["a"], "bodies": []}', "one body for each"),
        ("score", '{"titles": [NaN]}', "titles.0"),
        ("score", "{", "JSON"),
        pytest.param("score", '{"titles": [%s"a"]}' % ('"a", ' * 256), "at most 256", id="too many texts"),
        ("search", '{"query": " "}', "empty"),
        ("search", '{"query": "a", "asof": "2000-01-01"}', "asof"),
        ("search", '{"query": "a", "as_of": "soon"}', "no date"),
        ("search", '{"query": "a", "k": 101}', "k"),
    ],
)
def test_a_mistake_is_one_line(client, path, body, message):
    reply = client.post(f"/api/{path}", content=body, headers=JSON)
    assert reply.status_code == 422
    assert message in reply.json()["detail"]


@pytest.mark.parametrize("moment", ["0001-01-01", "9999-12-31T23:59", "2000-02-01T00:00:00.000000001"])
def test_any_time_gets_an_answer_or_a_reason(client, moment):
    assert client.post("/api/search", json={"query": "규제", "as_of": moment}).status_code == 200
    assert client.get("/api/match", params={"at": moment}).status_code == (422 if moment < "1" else 200)


def test_large_requests_and_other_host_names_are_refused(client):
    body = b'{"titles": ["%s"]}' % (b"a " * (LARGEST_REQUEST // 2))
    for content in (body, iter([body])):  # the second has no stated length
        assert client.post("/api/score", content=content, headers=JSON).status_code == 413
    assert client.get("/api/loaded", headers={"Host": "other.invalid"}).status_code == 400


def test_without_news_or_bars_it_scores_and_names_the_missing_flag(sentiment):
    client = TestClient(new_app(sentiment, None, None, ["testserver"]))
    assert client.post("/api/score", json={"titles": ["코인 급등"]}).json()["scores"][0]["label"] == "bullish"
    assert client.get("/api/loaded").json()["news"] is None
    assert "--index" in client.post("/api/search", json={"query": "a"}).json()["detail"]
    assert "--bars" in client.get("/api/match").json()["detail"]


def test_callers_that_wait_share_a_batch_and_a_failure_spoils_no_later_one():
    batches, started, release = [], threading.Event(), threading.Event()

    def work(items):
        batches.append(items)
        started.set()
        release.wait()
        return [10 // item for item in items]

    async def calls():
        batcher = Batcher(work)
        first = asyncio.create_task(batcher([0]))
        await asyncio.to_thread(started.wait)
        rest = [asyncio.create_task(batcher(items)) for items in ([1, 2], [3], [5])]
        await asyncio.sleep(0)
        rest[1].cancel()
        release.set()
        return await asyncio.gather(first, rest[0], rest[2], return_exceptions=True)

    failure, *answers = asyncio.run(calls())
    assert (type(failure), answers, batches) == (ZeroDivisionError, [[10, 5], [2]], [[0], [1, 2, 3, 5]])


def test_a_label_map_reaches_the_server_s_model(command, classifier):
    assert "say which is which" in command("serve --port 0 --model-labels 0=bull,1=bull --model", classifier, status=2)


def test_a_port_in_use_is_one_line(command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "choose another --port" in command(f"serve --port {taken.getsockname()[1]}", status=2)


@pytest.mark.slow
def test_each_of_32_clients_of_a_real_server_gets_its_own_answers(url, sentiment):
    assert url.startswith("http://127.0.0.1:")

    def visit(number):
        title = f"코인 {number}일째 " + ("급등", "급락", "보합")[number % 3]
        with httpx.Client(base_url=url, timeout=300, trust_env=False) as client:
            (score,) = client.post("/api/score", json={"titles": [title]}).json()["scores"]
            assert score == pytest.approx(sentiment(title)._asdict() | READ_WHOLE, abs=1e-6)
            found = client.post("/api/search", json={"query": title}).raise_for_status().json()
            return found, client.get("/api/match", params={"k": number + 1}).raise_for_status().json()

    with ThreadPoolExecutor(32) as pool:
        assert list(pool.map(visit, range(32))) == list(map(visit, range(32)))
