import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dominoes_env import InputError
from dominoes_env.records import (
    MAX_LINE_CHARACTERS,
    count_records,
    parse_record,
    read_record,
    read_records,
)

SAMPLE = Path(__file__).parents[1] / "data" / "match-v1.jsonl"
LINES = SAMPLE.read_text().splitlines()


def finished(record):
    game = record.start()
    for each in record.rounds:
        for action in each.actions:
            game.step(action)
    return game


def test_the_stored_sample_reads_and_writes_as_it_always_did():
    records = list(read_records(SAMPLE))
    assert [record.players for record in records] == [("master", "casual"), ("casual", "master")]
    assert [finished(record).scores for record in records] == [(0, 34), (0, 39)]
    assert [record.to_line() for record in records] == LINES


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r\r\n", "\n\n\ufeff"])
def test_records_read_as_people_save_them(tmp_path, monkeypatch, encoding, newline):
    text = newline.join(LINES).replace('"rounds"', '"Rounds"').replace("hand_size", "Hand-Size")
    (tmp_path / "mes matchs é.jsonl").write_bytes(text.encode(encoding))
    monkeypatch.setenv("HOME", str(tmp_path))
    assert list(read_records("~/mes matchs é.jsonl")) == list(read_records(SAMPLE))


def parse_records(data, source):
    return [parse_record(data, source, n + 1) for n in range(count_records(data, source))]


def edited(change):
    fields = json.loads(LINES[0])
    change(fields)
    return json.dumps(fields)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (LINES[0][:-40], "not valid JSON"),
        ("[1, 2]", "not a match record"),
        ("[" * 100_000, "nesting"),
        ("9" * 5000, "number"),
        (" " * (MAX_LINE_CHARACTERS + 1), "limit"),
        (LINES[0].replace("master", "m\udce9ster"), "UTF-8"),
        (LINES[0].replace('"version":1', '"version":1,"version":1'), "twice"),
        (edited(lambda f: f.update(version=2, more=1)), "version 2.*Upgrade"),
        (edited(lambda f: f.update(playerz=[])), "Did you mean 'players'"),
        (edited(lambda f: f.pop("rules")), "lacks the key 'rules'"),
        (edited(lambda f: f.update(rules="rules.toml")), "table of fields"),
        (edited(lambda f: f["players"].pop()), "2 names"),
        (edited(lambda f: f["rounds"].clear()), "no rounds"),
        (edited(lambda f: f["rounds"][1]["boneyard"].pop()), "round 2: .*missing"),
        (edited(lambda f: f["rounds"][0]["actions"].insert(0, 0)), "round 1, move 1: Seat"),
        (edited(lambda f: f["rounds"][0]["actions"].insert(0, 2.5)), "move 1: .*float"),
        (edited(lambda f: f["rounds"][0]["actions"].pop()), "round 1 stops before"),
        (edited(lambda f: f["rounds"][0]["actions"].append(0)), "after the end of the round"),
        (edited(lambda f: f["rounds"].append(f["rounds"][0])), "after the end of the match"),
    ],
    ids=lambda value: value[:30],
)
def test_a_damaged_record_names_its_line_and_the_cause(line, cause):
    data = f"{LINES[1]}\n\n{line}\n".encode(errors="surrogateescape")
    with pytest.raises(InputError, match=f"^games: line 3: .*{cause}"):
        parse_records(data, "games")


def test_an_unfinished_match_is_a_record():
    (record,) = parse_records(edited(lambda f: f["rounds"][-1]["actions"].pop()).encode(), "x")
    assert finished(record).winner is None


def test_missing_things_are_named(tmp_path):
    with pytest.raises(InputError, match="empty"):
        parse_records(b"\n", "games")
    with pytest.raises(InputError, match="cannot be read"):
        list(read_records(tmp_path))
    with pytest.raises(InputError, match="no match 3; the last is match 2"):
        read_record(SAMPLE, 3)


def reads_or_refuses(data):
    try:
        records = parse_records(data, "games")
    except InputError as error:
        return str(error).startswith("games: ") and len(str(error)) < 500
    return all([*parse_records(each.to_line().encode(), "")] == [each] for each in records)


@settings(derandomize=True, max_examples=120, deadline=None, database=None)
@given(st.integers(0, len(LINES[0])), st.integers(0, 9), st.binary(max_size=6))
def test_damaged_bytes_give_only_clear_errors(start, length, junk):
    data = LINES[0].encode()
    assert reads_or_refuses(data[:start] + junk + data[start + length :])


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=4,
)


@settings(derandomize=True, max_examples=120, deadline=None, database=None)
@given(st.data(), JSON)
def test_wrong_values_give_only_clear_errors(data, value):
    fields = child = json.loads(LINES[0])
    for _ in range(data.draw(st.integers(1, 6))):
        if isinstance(child, dict | list):
            parent = child
            keys = list(parent) if isinstance(parent, dict) else range(len(parent))
            key = data.draw(st.sampled_from(keys))
            child = parent[key]
    parent[key] = value
    assert reads_or_refuses(json.dumps(fields).encode())
