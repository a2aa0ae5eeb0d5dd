import hashlib
import json
import threading
from collections import Counter
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

import firth
from firth.evaluation import catalog

CONTENT = b"tiger cat 7\nlove sex 6\nbook paper 1\n"


@pytest.fixture
def host(monkeypatch):
    """A local server in place of the download host, with two sets of its own in the catalogue."""
    state = SimpleNamespace(files={"/one": CONTENT, "/two": CONTENT}, requests=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path)
            if self.path not in state.files:
                return self.send_error(404)
            self.send_response(200)
            self.end_headers()
            return self.wfile.write(state.files[self.path])

        def log_message(self, *arguments):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    state.real = catalog.named_sets()
    sets = {"wordsim": state.real["wordsim"]}
    for name in ("one", "two"):
        file = [f"similarity/{name}.txt", hashlib.sha256(CONTENT).hexdigest(), name]
        sets[name] = replace(state.real["simlex"], name=name, files=[file])
    monkeypatch.setattr(catalog, "named_sets", lambda: sets)
    monkeypatch.setattr(catalog, "HOST", f"http://127.0.0.1:{server.server_port}/")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.delenv("FIRTH_DATA")
    yield state
    server.shutdown()
    server.server_close()


def test_sets_are_downloaded_once(host, english):
    for _ in range(2):
        assert firth.evaluate(english)["two"].total == 3
    assert host.requests == ["/one", "/two"]


def test_a_wrong_checksum_keeps_nothing(host, english):
    host.files["/one"] = b"tiger cat 1\n"
    with pytest.raises(firth.FirthError, match="checksum is wrong"):
        firth.evaluate(english, "one")
    assert not [path for path in catalog.download_folder().rglob("*") if path.is_file()]


def test_after_one_failure_what_is_at_hand_is_scored(host, english):
    host.files.clear()
    result = firth.evaluate(english)
    assert ([score.set for score in result.scores], result.missing) == (["wordsim"], ["one", "two"])
    assert host.requests == ["/one"]


def test_nothing_is_fetched_when_told_not_to_or_given_a_folder(host, english, monkeypatch, write):
    assert firth.evaluate(english, download=False).missing == ["one", "two"]
    monkeypatch.setenv("FIRTH_DATA", str(write("a b 1", "similarity/one.txt").parents[1]))
    result = firth.evaluate(english)
    assert (result["one"].total, result.missing, host.requests) == (1, ["two"], [])
    monkeypatch.setenv("FIRTH_DATA", "no such folder")
    with pytest.raises(firth.FirthError, match="not a folder"):
        firth.evaluate(english)


def test_the_command_lists_and_downloads(host, cli):
    assert "Finkelstein et al. 2002" in cli("datasets")[1]
    assert host.requests == []
    cli("datasets", "one", "--download")
    listed = json.loads(cli("datasets", "--json")[1])
    assert [row["status"] for row in listed] == ["shipped", "downloaded", "missing"]
    del host.files["/two"]
    code, _, err = cli("datasets", "--download")
    assert code == 1
    assert "HTTP 404" in err


def test_the_original_files_pass_their_checksums(shared, host):
    headings = {"mturk": b"word1,word2,score\n", "men": b"word1 word2 score\n"}
    for entry in host.real.values():
        for path, _, remote in entry.files:
            content = (shared / "data" / "evaluation" / path).read_bytes()
            host.files["/" + remote] = headings.get(entry.name, b"") + content
        entry.download()
    assert [len(host.real[name].read().pairs) for name in headings] == [771, 3000]


def test_every_named_set_has_its_published_size(outside_sets):
    sets = {data.name: data for data in catalog.gather_sets("all")[0]}
    sizes = {
        name: len(
            next(getattr(data, n) for n in ("pairs", "questions", "test") if hasattr(data, n))
        )
        for name, data in sets.items()
    }
    assert list(sizes.values()) == [
        *(999, 771, 353, 3000, 19544, 98000),
        *(999, 350, 65, 350, 222, 10000, 540, 300),
        *(999, 350, 398, 353, 10000),
        *(2077, 1287, 500, 2132),
        1400,
    ]
    assert Counter(sets["simlex"].categories) == {"nouns": 666, "verbs": 222, "adjectives": 111}
    assert sets["simlex"].ratings[0] == 1.58
    assert len(set(sets["bats"].categories)) == 40
    assert sum(len(tokens) for tokens, _ in sets["ud-ewt"].test) == 25094
    assert (len(sets["wnut17"].train), len(sets["trec"].train)) == (3394, 5452)
