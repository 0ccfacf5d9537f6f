import pytest

from neurosym.data.text import Sentence
from neurosym.data.word_boundaries import ends_sentence, space_between
from neurosym.language.prompt import Prompt


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("It isn't well-made.", ["It", "isn't", "well-made", "."]),
        ("यह किताब अच्छी है।", ["यह", "किताब", "अच्छी", "है", "।"]),
        ("தமிழ் மொழி", ["தமிழ்", "மொழி"]),
        ("cafe\u0301 👍🏽", ["cafe\u0301", "👍🏽"]),
        ("新的iPhone很好。", ["新", "的", "iPhone", "很", "好", "。"]),
        ("ดีมาก", ["ดี", "ม", "า", "ก"]),
    ],
)
def test_words_keep_their_marks(text, words):
    assert Sentence.of(text).words == words


def test_sentences_end_in_any_script():
    assert all(map(ends_sentence, ["Good.", "很好。", "अच्छी है।", "جيد؟", 'He said "no!" ']))
    assert not any(map(ends_sentence, ["good", "很好", "a.b", "!"]))


def test_a_space_goes_only_where_the_script_has_them():
    assert [space_between(*two) for two in (("a", "b"), ("是", "山"), ("", "b"))] == [" ", "", ""]
    assert Prompt("{} is in", "Fuji", "日本").written(True)[0] == "Fuji is in 日本"
    assert Prompt("{}最高的山是", "日本", "富士山").written(False)[0] == "日本最高的山是富士山。"
