import gzip
import sqlite3

import pytest

import neurosym as ns
from neurosym.core.theory import Rule, Score, Term, Theory
from neurosym.logic.knowledge.conceptnet.words import stem

EDGES = """
    zebra/n HasA stripe, zebra/n/wn/animal HasA stripe, zebra IsA equine, equine IsA mammal,
    mammal IsA animal, animal IsA organism, organism IsA zebra, equine HasA fur, mammal HasA cell,
    horse IsA equine, horse HasA four_hoof, mane PartOf horse, horse NotHasA stripe,
    wild_horse RelatedTo mustang, wolf AtLocation snow, wolf HasProperty white_like_snow,
    wolf HasProperty live_in_forest, wolf RelatedTo moon, wolf IsA mammal, wolf Desires meat,
    sea_horse IsA fish, snow_leopard IsA cat, leopard HasA spot
"""


@pytest.fixture(scope="module")
def assertions(tmp_path_factory):
    lines = ['/a/x\t/r/HasA\t/c/fr/wolf\t/c/fr/stripe\t{"weight": 1.0}\n']
    for at, (start, relation, end) in enumerate(map(str.split, EDGES.split(","))):
        lines.append(f'/a/x\t/r/{relation}\t/c/en/{start}\t/c/en/{end}\t{{"weight": {at + 1}.5}}\n')
    path = tmp_path_factory.mktemp("conceptnet") / "assertions.csv"
    path.write_text("".join(lines))
    return path


@pytest.fixture(scope="module")
def net(assertions):
    return ns.load_conceptnet(assertions)


@pytest.mark.parametrize(
    ("name", "concept", "verdict"),
    [
        ("n02391049_zebra", "striped", "belongs"),
        ("Zebras", "has_pattern::stripes", "belongs"),
        ("zebra", "strip", "unknown"),
        ("zebra", "furry", "belongs"),
        ("zebra", "cell", "unknown"),
        ("wild horse", "hooves", "belongs"),
        ("n02381460_wild_horse", "mane", "belongs"),
        ("WildHorse", "striped", "denied"),
        ("sea horse", "hooves", "unknown"),
        ("timber wolf, Canis lupus", "snowy", "context"),
        ("wolves", "white", "belongs"),
        ("wolf", "forest", "unknown"),
        ("wolf", "moon", "related"),
        ("wolf", "meat", "unknown"),
        ("wolf", "striped", "unknown"),
        ("snow leopard", "snow", "unknown"),
        ("n03530642_honeycomb", "honeycombed", "belongs"),
        (3, "striped", "unknown"),
    ],
)
def test_support(net, name, concept, verdict):
    support = net.support(name, concept)
    assert support.verdict == verdict and bool(support) == (verdict == "belongs")


def test_forms_of_a_word_share_a_stem_and_other_words_do_not():
    groups = ["dot dots dotted", "stripe striped stripy", "strip stripped", "wing wings winged"]
    groups += ["red", "ring rings", "grass grassy grasses", "waffle waffled", "horse horses", "sky"]
    found = [set(map(stem, group.split())) for group in groups]
    assert all(len(one) == 1 for one in found) and len(set.union(*found)) == len(groups)


def test_senses_merge_and_isa_closes_even_around_a_cycle(net):
    assert [(e.end, e.weight) for e in net.neighbours("zebra") if e.relation == "HasA"] == [
        ("stripe", 2.5)
    ]
    assert list(net.ancestors("zebra")) == ["equine", "mammal", "animal", "organism"]
    path = "zebra IsA equine; equine HasA fur"
    assert str(net.support("zebra", "fur")) == f"fur belongs to zebra ({path})"


def test_rules_are_marked(net):
    def rule(head, *terms):
        return Rule(head, tuple(Term(t.lstrip("-"), t[0] != "-") for t in terms), len(terms))

    rules = rule("zebra", "striped", "-snow"), rule("wolf", "white", "snow"), rule("wolf", "snow")
    marks = net.mark(Theory((*rules, rule("zebra", "-striped")), (Score("horse"),)))
    expected = ["supported", "partly supported", "unsupported", "contradicted"]
    assert [mark.verdict for mark in marks] == expected


def test_a_database_that_conceptnet_lite_built_reads_like_the_file(assertions, net, tmp_path):
    lite = pytest.importorskip("conceptnet_lite.db")
    path = tmp_path / "what? 100%.db"
    lite.load_dump_to_db(assertions, path, edge_count=100, delete_dump=False)
    lite.db.close()
    before = path.read_bytes()
    question = ["zebra", "wild horse", "wolf", "x'; DROP TABLE edge"], ["striped", "snow", "fur"]
    assert ns.load_conceptnet(path).atoms(*question) == net.atoms(*question)
    assert ("context", "snow", "wolf") in net.atoms(*question) and path.read_bytes() == before


def test_bad_files_are_named_and_nothing_is_made(assertions, tmp_path):
    with pytest.raises(ns.InputError, match="There is no file"):
        ns.load_conceptnet(tmp_path / "typo.db")
    assert not list(tmp_path.iterdir())
    database = sqlite3.connect(tmp_path / "other.db")
    database.execute("CREATE TABLE other (a)")
    database.close()
    (tmp_path / "cut.gz").write_bytes(gzip.compress(assertions.read_bytes())[:-20])
    (tmp_path / "table.csv").write_text("a,b\n1,2\n")
    for name, cause in ("other.db", "not a concept"), ("cut.gz", "damaged"), ("table.csv", "tabs"):
        with pytest.raises(ns.InputError, match=cause):
            ns.load_conceptnet(tmp_path / name)


def test_real_assertions(real_data):
    official = ns.load_conceptnet(real_data / "conceptnet/assertions_official_sample.csv")
    assert "hard_questions AtLocation test" in map(str, official.neighbours("test"))
    net = ns.load_conceptnet(real_data / "conceptnet/assertions_omcs100k.csv.gz")
    assert list(map(str, net.support("n02391049_zebra", "striped").edges)) == ["zebra HasA stripe"]
    assert not net.support("n02381460_wild_horse", "striped") and not net.support("wolf", "snow")
    assert net.support("wolf", "forest").verdict == "context"
