import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

with zipfile.ZipFile(_file := io.BytesIO(), "w") as _archive:
    _archive.writestr("wav/a.wav", "sound")
ZIP = _file.getvalue()


class RefusesUrllib(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(403 if "urllib" in self.headers["User-Agent"] else 200)
        self.end_headers()
        self.wfile.write(ZIP)

    def log_message(self, *_):
        pass


@pytest.fixture
def url(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), RefusesUrllib) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/corpus.zip"
        server.shutdown()


def test_a_download_names_its_client_and_must_match_its_checksum(emotk, url):
    md5 = hashlib.md5(ZIP).hexdigest()
    assert f"MD5 is {md5}, not 000" in emotk.fails("fetch-corpus", "--md5", "0" * 32, url, "corpus")
    assert not Path("corpus").exists()
    emotk("fetch-corpus", "--md5", md5.upper(), url, "corpus")
    assert Path("corpus/wav/a.wav").read_text() == "sound"
