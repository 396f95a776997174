"""Ids are random in every place."""

from signoff.agents.journal.journal import ID_ALPHABET, new_id


def test_every_letter_comes_up_in_every_place_and_no_id_twice():
    ids = [new_id(10) for _ in range(2000)]

    assert [set(place) for place in zip(*ids, strict=True)] == [set(ID_ALPHABET)] * 10
    assert len(set(ids)) == len(ids)
