"""Named sets, with downloads from a server on loopback."""

import gzip
import hashlib
import http.server
import shutil
import threading
from functools import partial
from pathlib import Path

import pytest

from dnlp import UserError
from dnlp.data import named

CONTENT = b"Ada B-PER\n"


@pytest.fixture
def serve(tmp_path, monkeypatch):
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "site")
    server = http.server.HTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def serve(name, content):
        url = f"http://127.0.0.1:{server.server_port}/{name}"
        download = named.Download(url, hashlib.sha256(content).hexdigest())
        monkeypatch.setattr(named, "DOWNLOADS", {"toy/train.txt": download})

    yield serve
    server.shutdown()
    server.server_close()


def test_a_download_is_checked_and_kept(serve, write):
    serve("train.txt", CONTENT)
    write("site/train.txt", CONTENT)
    assert named.locate("named:toy/train.txt").read_bytes() == CONTENT
    shutil.rmtree("site")
    assert named.locate("named:toy/train.txt") == Path("data/toy/train.txt").absolute()


def test_a_download_may_be_an_archive(serve, write):
    write("inner/train.txt", CONTENT)
    serve("toy.zip", Path(shutil.make_archive("site/toy", "zip", ".", "inner")).read_bytes())
    assert named.locate("named:toy/train.txt").read_bytes() == CONTENT


@pytest.mark.parametrize(("name", "message"), [("train.txt", "checksum"), ("gone", "HTTPError")])
def test_a_failed_download_leaves_nothing(serve, write, name, message):
    serve(name, CONTENT)
    write("site/train.txt", CONTENT[:4])
    with pytest.raises(UserError, match=f"{message}.*put {name} in"):
        named.locate("named:toy/train.txt")
    assert list(Path("data").rglob("*.*")) == []


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_a_file_may_still_be_in_its_archive(write, kind):
    write("inner/train.txt", CONTENT)
    shutil.make_archive("data/toy/all", kind, ".", "inner")
    assert named.locate("named:toy/train.txt").read_bytes() == CONTENT


def test_a_file_may_be_gzipped(write):
    write("data/toy/train.txt.gz", gzip.compress(CONTENT))
    assert named.locate("named:toy/train.txt").name == "train.txt.gz"


def test_a_licensed_set_says_which_files_go_where(cli):
    status, _, err = cli("train", "ner/lstm_crf", "data=conll2003")
    assert status == 1
    assert f"eng.train, eng.testa and eng.testb in {Path.cwd() / 'data/conll2003'}" in err


def test_glove_is_found_by_name_unless_there_is_such_a_file_here(write):
    assert named.pin("glove.6B.50d.txt", "glove") == "named:glove/glove.6B.50d.txt"
    assert named.pin(write("glove.6B.50d.txt", ""), "glove") == f"{Path.cwd()}/glove.6B.50d.txt"
