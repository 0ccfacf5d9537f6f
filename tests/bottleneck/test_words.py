import zlib

import numpy as np
import pytest

import neurosym as ns
from neurosym.network.image_text import ImageText

MEANINGS = {
    "red skin": (1, -1, 0),
    "scarlet skin": (1, -1, 0.05),
    "green skin": (-1, 1, 0),
    "yellow skin": (1, 1, -1),
    "cherry": (1, -1, -1),
    "lemon": (1, 1, -1),
    "lime": (-1, 1, -1),
}


def text_vector(text):
    """Colours have a meaning, and a class's name is its colour and more. The rest is noise."""
    vector = np.random.default_rng(zlib.crc32(text.encode())).normal(size=40) * 0.03
    word = next((word for word in MEANINGS if word in text), "")
    vector[:3] += MEANINGS.get(word, 0)
    vector[3] = 0 if "skin" in word else 2
    return vector


def photo_vector(photo):
    return np.pad(np.array(photo).mean((0, 1)) / 128 - 1, (0, 37))


JUDGE = ImageText(
    lambda photos: np.array([photo_vector(photo) for photo in photos]),
    lambda texts: np.array([text_vector(text) for text in texts]),
)
WORDS = ["red skin", "Red skins", "scarlet skin", "green skin", "yellow skin", "limes", "justice"]


def test_a_label_free_model_keeps_only_distinct_visible_concepts(photos, tmp_path):
    model = ns.fit_bottleneck(photos.model, photos.folder, WORDS, image_text=JUDGE, per_class=2)
    dropped = model.concept_set.dropped
    assert len(model.names) == 3 and {"green skin", "yellow skin"} < set(model.names)
    assert dropped["justice"] == "no photo shows it" and dropped["limes"] == "it names a class"
    assert dropped["Red skins"] == "it repeats 'red skin'"
    assert (model.head.weight != 0).sum(1).max() <= 2
    unrelated = ["tax", "law", "debt"]
    found = model.evaluate(photos.folder, photos.folder, unrelated=unrelated, image_text=JUDGE)
    assert found.model.value == 1 and "unrelated words" in str(found)
    model.save(tmp_path / "model.safetensors")
    loaded = ns.load_bottleneck(tmp_path / "model.safetensors", photos.model)
    assert loaded.concept_set == model.concept_set


def test_class_names_alone_give_a_model_of_rules(photos):
    files = sorted(photos.folder.glob("*/*.png"))
    concepts = ns.propose_concepts(["cherry", "lemon", "lime"], words=WORDS)
    model = ns.fit_bottleneck(photos.model, files, concepts, head="rules", image_text=JUDGE)
    assert [reason.outcome for reason in model.explain(files)] == [f.parent.name for f in files]


def test_words_that_no_photo_shows_give_no_model(photos):
    with pytest.raises(ns.InputError, match="No photo shows any"):
        ns.fit_bottleneck(photos.model, photos.folder, ["justice", "tax"], image_text=JUDGE)


def test_conceptnet_gives_what_can_be_seen_to_every_class_that_has_it(tmp_path):
    edges = [
        "zebra HasA stripe",
        "tiger HasA stripes",
        "zebra IsA equine",
        "equine HasA mane",
        "zebra CapableOf sleep",
        "tiger AtLocation jungle",
        "tiger LocatedNear zebra",
    ]
    lines = ("/a/x\t/r/{1}\t/c/en/{0}\t/c/en/{2}\t{{}}\n".format(*edge.split()) for edge in edges)
    (tmp_path / "edges.csv").write_text("".join(lines))
    found = ns.propose_concepts(["01.Zebra", "tiger"], conceptnet=tmp_path / "edges.csv")
    assert set(found.by_class["01.Zebra"]) == {"stripe", "equine", "mane"}
    assert set(found.by_class["tiger"]) == {"stripe", "jungle"}


def test_a_language_model_s_lists_are_parsed():
    class Writer:
        log_probability = None

        def generate(self, prompts, count, **_):
            answers = [
                "Black stripes, a mane, and hooves\nA fox: tail",
                "zebra foal, hooves, long ta",
            ]
            return [answers for _ in prompts]

    found = ns.propose_concepts(["zebra"], language_model=Writer())
    assert found.names == ("black stripes", "mane", "hooves")
