"""Match the names of classes and concepts to ConceptNet's English words and phrases."""

import re
from functools import lru_cache

Stems = tuple[str, ...]

_FILLERS = frozenset({"a", "an", "has", "is", "many", "often", "the", "usually", "very"})
_CLAUSE = re.compile(
    r"(?:^|_)(?:about|as|at|by|for|from|in|inside|instead|into|like|near|never|no|not|of|on|over"
    r"|that|to|under|when|where|which|while|who|with|without)(?:_|$)"
)
_IRREGULAR = {"feet": "foot", "geese": "goose", "mice": "mouse", "teeth": "tooth"}


def tokens(name: str) -> list[str]:
    """`n02381460_wild_horse`, `012.Wild_Horse` and `WildHorse` -> `["wild", "horse"]`."""
    bare = re.sub(r"^(?:n\d{8}|\d+)[\s._-]+", "", name.strip())
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|'s\b", " ", bare)
    return re.findall(r"[^\W_]+", spaced.lower())


def singulars(word: str) -> list[str]:
    """The word, then what it may be the plural of."""
    endings = ("s", ""), ("es", ""), ("ies", "y"), ("ves", "f"), ("ves", "fe")
    guesses = [word[: -len(old)] + new for old, new in endings if word.endswith(old)]
    return [word, _IRREGULAR.get(word, word), *(() if word.endswith("ss") else guesses)]


def stem(word: str) -> str:
    """One form for `stripe`, `stripes`, `striped` and `stripy`, which `strip` does not share."""
    word = re.sub(r"(?<=[lo])ves$", "f", _IRREGULAR.get(word, word))
    ending = re.fullmatch(r"(.*[aeiou].*?)(?:(?<!e)ed|ing|y|ies|(?<=[sxh])es)", word)
    if ending and len(root := ending[1]) > 2:
        if re.search(r"([bdgmnprt])\1$", root):
            return root[:-1]
        word = root + "e"
    elif len(word) > 3:
        word = re.sub(r"(?<!s)s$", "", word)
    # A final e counts only after one short syllable: `stripe` is not `strip`.
    short = re.fullmatch(r"[^aeiou]*[aeiou][^aeiouwxy]e", word)
    return word if short or len(word) < 4 else word.removesuffix("e")


def stems(name: str) -> Stems:
    return tuple(stem(token) for token in tokens(name) if token not in _FILLERS)


@lru_cache(maxsize=4096)
def readings(concept: str) -> frozenset[Stems]:
    """A concept's name, and the value alone in `has_wing_color::black` or `colour = black`."""
    return frozenset(filter(None, [stems(concept), stems(re.split("::|=", concept)[-1])]))


@lru_cache(maxsize=1 << 16)
def claims(phrase: str, *, heads: bool) -> frozenset[Stems]:
    """What a phrase names. Words in a clause are not claimed: `white_like_snow` is no snow.

    With `heads`, a noun counts without its modifiers: `four_hoof` names `hoof`.
    """
    main = _CLAUSE.split(phrase)[0]
    if re.search("_(?:or|than)_", phrase):
        return frozenset([stems(phrase)])
    parts = [stems(part) for part in (main, *main.split("_and_"))]
    tails = [part[at:] for part in parts for at in range(len(part))] if heads else []
    return frozenset([stems(phrase), *parts, *tails])
