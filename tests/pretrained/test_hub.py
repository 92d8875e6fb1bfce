"""Fetching, and the two commands, against a small stand-in for the hub on the loopback address."""

import hashlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from huggingface_hub import constants

from lecture_lib import load_pretrained, load_tokenizer, set_language
from lecture_lib.cli import main
from lecture_lib.pretrained.hub import status
from tests.pretrained.oracle import assert_same_model, edit_json, reference, save


@pytest.fixture
def point_at(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)

    def point(port):
        address = f"http://127.0.0.1:{port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)

    return point


@pytest.fixture
def upstream():
    """The newest commit, and the first answers' statuses, and a lock that holds answers back."""
    return SimpleNamespace(commit="a" * 40, failures=[], stalled=threading.Lock())


@pytest.fixture
def requests(tmp_path, point_at, upstream):
    """Serves tmp_path/served as course/tiny, and lists the files that were asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            path = tmp_path / "served" / self.path.rsplit("/", 1)[1]
            asked.append(path.name)
            found = self.path.startswith("/course/tiny/") and path.is_file()
            body = path.read_bytes() if found else b""
            with upstream.stalled:
                failure = upstream.failures.pop() if upstream.failures else None
            self.send_response(failure or (200 if found else 404))
            revision = self.path.split("/")[-2]
            self.send_header("X-Repo-Commit", upstream.commit if revision == "main" else revision)
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("Content-Length", str(len(body)))
            if not found and path.suffix != ".json":  # a mirror may leave this header out
                self.send_header("X-Error-Code", "EntryNotFound")
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        point_at(server.server_port)
        yield asked
        server.shutdown()


@pytest.mark.parametrize("shard", ["1GB", "40KB"])
def test_download_then_work_without_the_hub(tmp_path, requests, capsys, shard):
    served = save(tmp_path / "served", "bert", shard=shard)
    (served / "vocab.txt").write_text("[UNK]\n[CLS]\n[SEP]\ncat\n", encoding="utf-8")
    (served / "pytorch_model.bin").write_bytes(b"pickle")
    assert main(["download", "course/tiny"]) == 0
    assert "pytorch_model.bin" not in requests
    requests.clear()
    command = ["download", "course/tiny", "--to", str(tmp_path / "stick")]
    assert main(command) == main(command) == 0
    for name in ("course/tiny", tmp_path / "stick/course/tiny"):
        assert_same_model(load_pretrained(name), reference(served, "bert"))
        assert load_tokenizer(name).encode("cat").ids == [1, 3, 2]
    assert requests == []
    edit_json(tmp_path / "stick/course/tiny/config.json", mine=True)
    assert main(command) == 2
    assert "config.json exists and differs" in capsys.readouterr().err


def test_an_unsupported_config_fetches_no_weights(tmp_path, requests):
    edit_json(save(tmp_path / "served", "llama") / "config.json", model_type="falcon")
    with pytest.raises(ValueError, match="falcon"):
        load_pretrained("course/tiny")
    assert set(requests) == {"config.json"}


@pytest.mark.parametrize("failures", [[429], [503], [503, 503]], ids=str)
def test_a_busy_hub_is_asked_again(tmp_path, requests, upstream, failures):
    served = save(tmp_path / "served", "gpt2")
    upstream.failures += failures
    assert_same_model(load_pretrained("course/tiny"), reference(served, "gpt2"))


def test_the_wait_is_the_hub_clients_own(tmp_path, requests, upstream, monkeypatch):
    save(tmp_path / "served", "gpt2")
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 0.1)
    with upstream.stalled, pytest.raises(ConnectionError):
        load_pretrained("course/tiny")
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 60)
    assert load_pretrained("course/tiny").stack.causal


def test_a_new_commit_upstream_does_not_split_a_checkpoint(tmp_path, requests, upstream):
    served = save(tmp_path / "served", "bert")
    (served / "vocab.txt").write_text("[UNK]\n[CLS]\n[SEP]\ncat\n", encoding="utf-8")
    load_pretrained("course/tiny")
    upstream.commit = "b" * 40
    load_tokenizer("course/tiny")
    requests.clear()
    load_pretrained("course/tiny"), load_tokenizer("course/tiny")
    assert requests == []


def test_a_status_is_found_behind_an_error_with_an_empty_response():
    cause, error = OSError(), OSError()
    cause.response, error.response, error.__cause__ = SimpleNamespace(status_code=404), None, cause
    assert status(error) == 404


def test_a_misspelt_name(requests):
    with pytest.raises(FileNotFoundError, match="course/tinny.*Check the spelling"):
        load_pretrained("course/tinny")


@pytest.mark.parametrize("listens", [False, True], ids=["refuses", "never answers"])
def test_unreachable_hub(point_at, monkeypatch, capsys, listens):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 0.3)
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        if listens:
            dead.listen()
        point_at(dead.getsockname()[1])
        assert main(["download"]) == 2
        assert "HF_ENDPOINT" in capsys.readouterr().err
        with pytest.raises(ConnectionError, match="(?s)HF_ENDPOINT.*local folder"):
            load_pretrained("course/tiny")
        set_language("zh")
        with pytest.raises(ConnectionError, match="(?s)HF_ENDPOINT.*本地文件夹"):
            load_tokenizer("course/tiny")


@pytest.mark.parametrize(
    ("family", "words"),
    [
        ("gpt2", ["decoder-only", "LayerNorm", "Pre-Norm", "learned", "GELU (tanh)"]),
        ("llama", ["decoder-only", "RMSNorm", "Pre-Norm", "RoPE on 100%", "SwiGLU"]),
        ("gpt_neox", ["LayerNorm", "parallel", "RoPE on 25%", "GELU"]),
        ("bert", [" encoder\n", "LayerNorm", "Post-Norm", "after embedding", "learned"]),
        ("t5", ["encoder-decoder", "RMSNorm", "Pre-Norm", "relative bias", "ReLU"]),
    ],
)
def test_inspect_needs_only_the_config(tmp_path, requests, capsys, family, words):
    count = reference(save(tmp_path / "served", family), family).num_parameters()
    assert main(["inspect", "course/tiny"]) == 0
    printed = capsys.readouterr().out
    assert [word for word in [*words, f"{count:,}"] if word not in printed] == []
    assert set(requests) == {"config.json"}
