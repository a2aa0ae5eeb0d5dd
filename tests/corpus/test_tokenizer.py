import pytest
from hypothesis import given
from hypothesis import strategies as st

import firth
from firth import Tokenizer


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ('"Hello," she said (twice)!', "hello she said twice"),
        ("Don’t don't 'quoted' dogs'", "don't don't quoted dogs"),
        ("well-known new_york 3.14 1,000. end.Start", "well known new_york 3.14 1,000 end start"),
        ("Cafe\u0301 CAFÉ", "café café"),
        ("Stra\u00adße\u00a0ЁЛКА", "straße ёлка"),
        ("हिन्दी भाषा।", "हिन्दी भाषा"),
        ("می\u200cخواهم، مُحَمَّد", "می\u200cخواهم مُحَمَّد"),
        ("ΟΔΟΣ, 한국어.", "οδος 한국어"),
        ("— … 🙂", ""),
    ],
)
def test_words(text, tokens):
    assert Tokenizer()(text) == tokens.split()


def test_settings():
    assert Tokenizer(keep_case=True)("Paris, TX") == ["Paris", "TX"]
    folded = Tokenizer(fold_numbers=True)("12 of 3.5 in 2nd B52 ٣")
    assert folded == ["<NUM>", "of", "<NUM>", "in", "2nd", "b52", "<NUM>"]
    assert Tokenizer("whitespace")("It's A,\tb\u00a0c") == ["It's", "A,", "b\u00a0c"]
    with pytest.raises(firth.FirthError, match="need the words tokenizer"):
        Tokenizer("whitespace", fold_numbers=True)


def test_sentences_end_at_stops_but_not_at_abbreviations():
    text = 'Dr. J. Firth left the U.S. today. "Really?" Yes! Pi is 3.14 or so.'
    sentences = Tokenizer(split_sentences=True).rewrite(text).split("\r")
    expected = ["dr j firth left the u s today", "really", "yes", "pi is 3.14 or so"]
    assert [sentence.strip() for sentence in sentences] == expected


@given(st.text())
def test_a_token_tokenises_to_itself(text):
    tokenizer = Tokenizer()
    assert all(tokenizer(token) == [token] for token in tokenizer(text))
