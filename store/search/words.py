"""Splits text into words, alike for what is stored and what is typed."""

import unicodedata
from collections.abc import Iterator

import regex

Phrase = tuple[str, ...]

# "the refund for order K4471" must find "Refund $240 on order K4471". Capitals may be a code.
_FILLERS = {
    *("a", "an", "the", "The", "and"),
    *("about", "at", "by", "for", "from", "in", "of", "on", "to", "with"),
}

# Accents, vowel points that writers may leave out, and what can't be seen. Other marks are letters.
_IGNORED = regex.compile(
    r"[\p{Cf}\p{Variation_Selector}\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u065f]"
)
_OTHER_DIGITS = regex.compile(r"(?V1)[\p{Nd}--0-9]")
_UNDECOMPOSED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"})
# Spaces don't mark these scripts' words, so each character is one, and a run of them a phrase.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(
    rf"""(?V1x)
    (?<![0-9][.,])
    (?: (?P<point>   [0-9]{{1,3}} (?:[,'\u2019][0-9]{{3}})+ (?:\.[0-9]+)? | [0-9]+ \.[0-9]+ )
      | (?P<comma>   (?: [0-9]{{1,3}} (?:\.[0-9]{{3}})+ | [0-9]+ ) ,[0-9]{{1,2}} )
    ) (?![.,]?[0-9])
    | [{_UNSPACED}\p{{So}}]
    | [[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+
    """
)
# The number in "K4471" or "50kg", and those in "101,102", which may be a list.
_HOLDS_NUMBERS = regex.compile(r"\p{L}+[0-9]{2,}|[0-9]{2,}\p{L}+|[0-9]{3,}(?:,[0-9]+)+")
_QUOTED_OR_BARE = regex.compile(r'["“”„‟«»]([^"“”„‟«»]*)["“”„‟«»]|([^\s"“”„‟«»]+)')


def folded(text: str) -> str:
    """The text without the differences that nobody means: of case, accents and Unicode form."""
    if text.isascii():
        return text.lower()
    bare = _IGNORED.sub("", unicodedata.normalize("NFKD", text).casefold())
    bare = _OTHER_DIGITS.sub(lambda digit: str(unicodedata.decimal(digit[0], digit[0])), bare)
    return unicodedata.normalize("NFC", bare.translate(_UNDECOMPOSED))


def words_in(text: str) -> Iterator[tuple[str, list[str]]]:
    """Each word of folded text, with the numbers inside it that also find it."""
    for found in _WORD.finditer(text):
        word = written = found[0]
        if found.lastgroup:
            whole, _, fraction = written.partition("." if found.lastgroup == "point" else ",")
            word = f"{''.join(filter(str.isdigit, whole))}.{fraction}".rstrip("0").rstrip(".")
        has_parts = not written.isalpha() and _HOLDS_NUMBERS.fullmatch(written)
        yield word, regex.findall("[0-9]+", written) if has_parts else []


def phrases_in(query: str) -> list[Phrase]:
    """What a thread must have: each quoted phrase, and each run between spaces, in its order."""
    typed = _QUOTED_OR_BARE.findall(query)
    telling = [(quoted, bare) for quoted, bare in typed if bare not in _FILLERS]
    parts = (quoted or bare for quoted, bare in telling or typed)
    phrases = (tuple(word for word, _ in words_in(folded(part))) for part in parts)
    return list(dict.fromkeys(filter(None, phrases)))
