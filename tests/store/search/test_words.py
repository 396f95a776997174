"""What a search finds, however it is typed."""

import pytest

from signoff.agents.errors import Refused
from signoff.store.search import terms
from tests.store.search.kit import NEW, ask, deploy, digests, found, search, use_keys

STORED = {
    "order": ("Refund order-K4471 please", {"amount": 1200.5, "count": 49.0}),
    "hash": ("About #K4471, and K44710", None),
    "mail": ("Write", {"to": [{"address": "Ann.Lee@acme.org"}, "bob@acme.com"], "SKU-77": True}),
    "accents": ("Cafe\u0301 in Łódź, Straße, ＦＵＬＬ in\u200dvisible", {"name": "José O'Brien"}),
    "chinese": ("请退还订单A88的款项", {"city": "東京都", "korean": "환불을 요청"}),
    "scripts": ("مَرْحَبًا ٤٢٤٢ नमस्ते ΟΔΟΣ 🚀", {"note": "line one\r\nline two\0end"}),
    "numbers": ("Pay $12,000.00 or 7.499,90 EUR", {"ip": "10.0.0.1", "ids": "101,102", "n": 1e21}),
    "long": ("padding " * 4000 + "needle at last", None),
}
FINDS = {
    "order hash": ["K4471", "k4471", "#K4471,", "4471"],
    "order": [
        *("order-K4471", '"refund order"', "“Refund Order K4471”", "please refund"),
        "the refund for order K4471",
        *("1200.5", "1,200.50", "$1200.50", "1.200,50", "49", "49.00"),
    ],
    "mail": ["ann.lee@ACME.org", "bob@acme.com", "acme", "sku-77"],
    "accents": [
        "in",
        "café",
        "CAFE",
        "lodz",
        "strasse",
        "full",
        "invisible",
        "jose",
        "O\u2019Brien",
    ],
    "chinese": ["订单", "退", "退还订单", "a88", "東京", "환불"],
    "scripts": ["مرحبا", "4242", "नमस्ते", "οδός", "🚀", '"one line two"', "end"],
    "numbers": ["12000", "12,000", "7499.9", "10.0.0.1", "102", "1" + "0" * 21],
    "long": ["needle", '"padding needle at"'],
    "": [
        *("K447", '"order refund"', "refund café", "lee@acme.com", "单订", "京東", "1200", "नमस"),
        *('refund "the" order', "refund THE order"),
        *("10.0.0.0.1", "true", "data", "Noted", '"please 1200.5"', "%K44%", "' OR 1=1 --"),
    ],
}


def test_threads_are_found_by_words_and_values_as_people_type_them(world):
    use_keys(world, NEW)
    deploy(world)
    names = {ask(world, *thread): name for name, thread in STORED.items()}

    got = {
        typed: {names[each] for each in found(world, typed)}
        for it in FINDS.values()
        for typed in it
    }

    assert got == {typed: set(them.split()) for them, it in FINDS.items() for typed in it}


def test_a_query_of_many_words_needs_them_all(lite):
    deploy(lite)
    words = [f"word{letter}" for letter in "abcdefghijklmnopqrst"]
    whole, _ = ask(lite, " ".join(words)), ask(lite, " ".join(words[:-1]))

    assert found(lite, " ".join(words)) == [whole]


def test_a_huge_value_adds_a_bounded_amount_and_a_fruitless_search_says_so(world):
    deploy(world)
    file = " ".join(f"w{number}x" for number in range(24_000))
    huge = ask(world, "Write the file", {"content": file, "path": "etc/zebra.conf"})

    for typed in ("w0x", "w4900x", "zebra.conf", '"w7x w8x w9x"', '"the file"'):
        assert found(world, typed) == [huge], typed
    assert found(world, '"w8x w7x"') == []
    assert len(digests(world)) < terms.MAX_WORDS_OF_VALUE + 100
    missed = search(world, "w23000x")
    assert (missed.threads, len(missed.notes)) == ([], 1)
    assert "only their start" in missed.notes[0]


@pytest.mark.parametrize(
    ("filters", "cause"),
    [
        ({"text": '"" …'}, "nothing to search for"),
        ({"text": "x" * 501}, "up to 500 characters"),
        ({"tool": "x" * 101}, "tool can have up to 100"),
        ({"status": "stuck"}, "The statuses are"),
        ({"approval": "maybe"}, "pending, approved, edited"),
        ({"approver": "morgan lee"}, "such as U012AB3CD"),
        ({"since": "yesterday"}, "since must be a date"),
        ({"until": "2026-02-30"}, "until must be a date"),
        ({"since": "2026-03-02", "until": "2026-03-01"}, "wrong way round"),
        ({"page": 10**30}, "The page must be"),
    ],
)
def test_a_bad_value_is_refused_with_its_cause(lite, filters, cause):
    deploy(lite)

    with pytest.raises(Refused, match=cause):
        search(lite, **filters)


def test_odd_characters_and_far_dates_are_no_error(world):
    deploy(world)
    thread = ask(world)

    for odd in ("a\0b", "a\ud800", "t-1\0", "http://[x/archives/C1/p1234567?thread_ts=%00"):
        assert found(world, odd) == found(world, owner=odd) == found(world, requester=odd) == []
    assert found(world, "go", since="0001-01-01", until="9999-12-31") == [thread]
