import gzip
import io
import json
import os
import threading
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineproof.captures import Capture, reading
from lineproof.model.errors import LineproofError
from lineproof.model.times import instant
from lineproof.model.values import path_text
from support.airflow_events import dag_run, event, facet, task_run

EVENTS = dag_run(*task_run(note=facet(text="naïve \u2028 text")))
LINES = [json.dumps(data, ensure_ascii=False) for data in EVENTS]
JSONL = "\n".join(LINES) + "\n"
BOM = b"\xef\xbb\xbf"


def read(tmp_path, content):
    path = tmp_path / "events.jsonl"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(Capture.open(path).events())


FORMS = {
    "lines": JSONL.encode(),
    "no last newline": JSONL.strip().encode(),
    "bom, crlf and blank lines": BOM + ("\r\n" + "\r\n \r\n".join(LINES)).encode(),
    "joined files with boms": b"".join(BOM + line.encode() + b"\n" for line in LINES),
    "array": json.dumps(EVENTS).encode(),
    "indented array with a bom": BOM + json.dumps(EVENTS, indent=2).replace("\n", "\r\n").encode(),
    "indented events": "\n".join(json.dumps(data, indent=2) for data in EVENTS).encode(),
    "a batch a line": f"{json.dumps(EVENTS[:2])}\n[]\n{json.dumps(EVENTS[2:])}\n".encode(),
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_events(tmp_path, form, pack):
    assert [e.data for e in read(tmp_path, pack(FORMS[form]))] == EVENTS


def test_an_event_knows_its_line(tmp_path):
    assert [e.location.line for e in read(tmp_path, FORMS["bom, crlf and blank lines"])] == [2, 4, 6, 8]
    assert [e.location.line for e in read(tmp_path, '[\n{"a":\n1},\n\n{}]')] == [2, 5]


def test_a_folder_with_one_file_an_event(tmp_path):
    (tmp_path / ".DS_Store").write_bytes(b"\0")
    for number, data in enumerate(EVENTS):
        (tmp_path / f"{number}.json").write_text(json.dumps(data, indent=number or None))
    events = list(Capture.open(tmp_path).events())
    assert [e.data for e in events] == EVENTS
    assert str(events[2].location) == f"{tmp_path / '2.json'}:1"


def test_standard_input_can_be_asked_twice(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(JSONL.encode()))))
    capture = Capture.open("-")
    assert (capture.airflow, str(capture.run(task="load").start.location)) == ("3.4.1", "<stdin>:2")


def test_a_named_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[JSONL.encode()], daemon=True).start()
    assert len(Capture.open(pipe).runs()) == 2


def nested(depth):
    return '{"a":' * depth + "1" + "}" * depth


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (JSONL[:-40], "4: this event is cut off"),
        (LINES[0][:-40], "1: this event is cut off"),
        (
            f"{LINES[0][:-40]}\n{LINES[1]}\n",
            "1: this event is cut off or is not JSON: Invalid control character on line 1",
        ),
        ("[\n{},\n{}", "3: the array is cut off"),
        ("[\n{},\n", "3: the array is cut off"),
        ("[{} {}]", "1: not JSON: expected , or ]"),
        ("name,time\na,1\n", "1: not JSON: expected an event, or an array of events"),
        ("{}\nINFO started\n", "2: not JSON: unexpected character at column 1"),
        (
            '{}\n{"é": -Infinity}',
            "2: not JSON: this event holds Infinity, which Python writes and JSON does not allow",
        ),
        ('[{"a": NaN}]', "1: not JSON: this event holds NaN, which Python writes and JSON does not allow"),
        ("{}\n[]\n", "2: an event must be a JSON object, not a list"),
        ("[\n12]", "2: an event must be a JSON object, not 12"),
        (b'[\n{"a": "\xe9"}]', "2: not JSON: the text is not UTF-8"),
        (JSONL.encode("utf-16"), "1: is UTF-16 text. Save it as UTF-8"),
        ("{}\n" + nested(101), "2: this event is nested more than 100 levels deep"),
        ("{}\n" + nested(5000), "2: this event is nested more than 100 levels deep"),
        (f"[\n{nested(100_000)}]", "2: this event is nested more than 100 levels deep"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else None,
)
def test_bad_input_names_file_and_line(tmp_path, content, message):
    with pytest.raises(LineproofError) as error:
        read(tmp_path, content)
    assert str(error.value) == f"{tmp_path / 'events.jsonl'}:{message}"


def test_gzip_that_is_cut_off(tmp_path):
    with pytest.raises(LineproofError, match=r"events\.jsonl:\d+: the gzip data is damaged or cut off"):
        read(tmp_path, gzip.compress(JSONL.encode())[:-20])


def test_the_limits_themselves(tmp_path, monkeypatch):
    assert len(read(tmp_path, nested(100))) == 1
    monkeypatch.setattr(reading, "MAX_EVENT_BYTES", 70_000)
    for content in ('{}\n{"a": "%s"}', '[\n{"a": "%s"}]'):
        with pytest.raises(LineproofError, match=":2: this event is longer than"):
            read(tmp_path, content % ("x" * 300_000))


def test_an_array_is_streamed(tmp_path):
    (path := tmp_path / "events.json").write_text(
        json.dumps([event("START", 0, x=facet(x="x" * 5000))] * 1000)
    )
    tracemalloc.start()
    count = sum(1 for _ in Capture.open(path).events())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 1000
    assert peak < path.stat().st_size / 5


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**63)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)


@given(st.lists(VALUES, max_size=3), st.sampled_from([None, 1]), st.booleans(), st.integers(4, 40))
def test_wherever_the_window_ends_an_array_reads_the_same(values, indent, escape, chunk):
    events = [{"value": value} for value in values]
    capture = Capture.of([])
    capture.path.write_bytes(json.dumps(events, indent=indent, ensure_ascii=escape).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reading, "_CHUNK", chunk)
        assert [e.data for e in capture.events()] == events


@pytest.mark.parametrize(
    "text",
    [
        "1970-01-01T00:00:01.5Z",
        "1970-01-01t00:00:01.500000000z",
        "1970-01-01T01:00:01.5+0100",
        "1970-01-01 00:00:01.500",
    ],
)
def test_spellings_of_one_instant(text):
    assert instant(text) == 1.5


def test_what_is_no_instant():
    assert [instant(text) for text in ("may", "1970-13-01T00:00:00Z", 1, None)] == [None] * 4


def test_a_path_in_words():
    assert path_text(["inputs", 0, "facets", "a.b", "name"]) == 'inputs[0].facets["a.b"].name'
