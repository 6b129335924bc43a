"""Downloads, from servers on loopback."""

import base64
import gzip
import http.server
from types import SimpleNamespace

import pytest

from instance_types import PriceError
from instance_types.aws.downloads import open_url

BODY = b"prices\n" * 50_000


@pytest.fixture
def server(serve):
    """Gives each of `answers` once, and after them `body`."""
    state = SimpleNamespace(answers=[], requests=[], body=BODY)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append((self.path, self.headers["Proxy-Authorization"]))
            status = state.answers.pop(0) if state.answers else 200
            if status == "hang up":
                return
            body = state.body if status == 200 else b""
            self.send_response(status)
            self.send_header("Location", "/moved")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    state.url = serve(Handler)
    return state


def fetch(url, progress=lambda *report: None):
    with open_url(url, "Prices", progress) as stream:
        return stream.read()


@pytest.mark.parametrize("answers", [[503], [429, 500, "hang up"], [302]])
def test_passing_faults_and_redirects_are_got_over(server, answers):
    server.answers += answers
    assert fetch(server.url) == BODY
    assert len(server.requests) == len(answers) + 1


@pytest.mark.parametrize(("status", "requests"), [(503, 4), (404, 1)])
def test_only_passing_faults_are_tried_again_and_not_for_ever(server, status, requests):
    server.answers += [status] * 9
    with pytest.raises(PriceError, match=f"answered {status}"):
        fetch(server.url)
    assert len(server.requests) == requests


@pytest.mark.parametrize("body", [BODY, gzip.compress(BODY)], ids=["plain", "gzip"])
def test_progress_counts_the_bytes_sent(server, body):
    server.body, reports = body, []
    assert fetch(server.url, lambda *report: reports.append(report)) == BODY
    assert reports[-1] == ("Prices", len(body), len(body))


@pytest.mark.parametrize("scheme", ["http://", ""])
def test_the_environments_proxy_is_used_with_its_login(server, monkeypatch, scheme):
    """The server is its own proxy: a proxy is asked for the whole URL, and a host for the path."""
    monkeypatch.setenv("http_proxy", server.url.replace("http://", f"{scheme}ann:p%40ss@"))
    assert fetch(f"{server.url}/direct") == BODY
    monkeypatch.setenv("no_proxy", "elsewhere.invalid")
    assert fetch(f"{server.url}/proxied") == BODY
    login = f"Basic {base64.b64encode(b'ann:p@ss').decode()}"
    assert server.requests == [("/direct", None), (f"{server.url}/proxied", login)]
