"""The records hold all that can be stored. The docstring of this package says how to add one."""

import json
from typing import get_args

import pytest

from signoff.agents.journal.entries import Entry, WaitKind
from signoff.store.database.cipher import Cipher
from signoff.store.database.tables import STATUSES
from tests.releases import company, kit, recorder, records, run_cases, thread_cases

both = pytest.mark.parametrize("files", [kit.PLAIN, kit.ENCRYPTED], ids=["plain", "encrypted"])


def rows(files, table):
    return [row for file in files for row in kit.read(file).get(table, [])]


def opened(text):
    return json.loads(Cipher([company.KEY]).open(text))


@both
def test_every_kind_of_entry_is_recorded(files):
    kinds = {each.model_fields["kind"].default for each in get_args(get_args(Entry)[0])}
    assert {row["kind"] for row in rows(files, "entry")} == kinds


@both
@pytest.mark.parametrize("way", ["grant", "on_behalf_of"])
def test_each_way_to_vote_is_recorded(files, way):
    votes = [opened(row["data"]) for row in rows(files, "entry") if row["kind"] == "voted"]
    assert any(vote.get(way) for vote in votes)


@both
def test_a_standing_grant_and_an_absence_are_recorded(files):
    assert any(0 < row["uses"] < row["most_uses"] for row in rows(files, "standing_grant"))
    assert rows(files, "absence")


@both
def test_every_status_is_recorded(files):
    assert {row["status"] for row in rows(files, "thread")} == set(STATUSES)


@both
def test_every_kind_of_wait_is_recorded_open(files):
    still_open = {row["id"] for row in rows(files, "wait") if not row["processed"]}
    waits = [opened(row["data"])["wait"] for row in rows(files, "entry") if row["kind"] == "paused"]
    assert {wait["kind"] for wait in waits if wait["id"] in still_open} == set(get_args(WaitKind))


def open_waits(part):
    """The kinds of those anywhere in a continuation."""
    if isinstance(part, dict):
        if "terms" in part and not part["resolution"]:
            yield part["terms"]["kind"]
        part = list(part.values())
    for child in part if isinstance(part, list) else ():
        yield from open_waits(child)


def test_every_kind_of_wait_is_exported_open():
    assert set(open_waits(rows(kit.CONTINUATIONS, "case"))) == set(get_args(WaitKind))


def test_the_encrypted_records_hold_no_content_in_the_clear():
    assert "hunter2" in str(rows(kit.PLAIN, "entry"))
    assert all(row["data"].startswith("fernet:") for row in rows(kit.ENCRYPTED, "entry"))
    assert all(row["terms"].startswith("fernet:") for row in rows(kit.ENCRYPTED, "standing_grant"))


@pytest.mark.parametrize("name", ["plain", "encrypted"])
def test_baf7e80_stored_an_order_masked_because_a_secret_had_the_same_value(name):
    calls = rows([records.FOLDER / "baf7e80" / f"{name}.jsonl"], "call")
    (refund,) = [opened(row["arguments"]) for row in calls if row["tool"] == "refund"]
    assert refund == {"order_id": "••••••", "amount": 90}


def test_baf7e80_exported_that_order_masked_too():
    saved = records.cases(kit.read(records.FOLDER / "baf7e80" / "continuations.jsonl"))
    *_, refund = saved["masked_refund"]["run"]["started_calls"].values()
    assert refund["arguments"] == {"order_id": "••••••", "amount": 90}


def statuses(parts):
    by_id = {row["id"]: row["status"] for row in parts["thread"]}
    return {name: by_id[each["thread_id"]] for name, each in records.cases(parts).items()}


def test_the_recorder_still_leaves_each_thread_as_it_was_recorded():
    recorded = {name: it for file in kit.PLAIN for name, it in statuses(kit.read(file)).items()}
    assert statuses(recorder.threads(thread_cases.CASES, "plain")) == recorded


def test_the_recorder_still_leaves_each_run_as_it_was_exported():
    def reasons(cases):
        return {each["name"]: each["run"]["end_reason"] for each in cases}

    today = recorder.continuations(run_cases.CASES)["case"]
    assert reasons(today) == reasons(rows(kit.CONTINUATIONS, "case"))
