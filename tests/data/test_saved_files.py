"""Lists, texts and annotations give the same values however they were saved."""

import pytest

from neurosym.core.errors import InputError
from neurosym.data.class_names import read_class_names
from neurosym.data.coco import CocoFile
from neurosym.data.text import load_sentences
from neurosym.data.words import load_words
from neurosym.logic.knowledge.conceptnet.edges import Edge, open_edges


@pytest.fixture
def saved(tmp_path):
    def save(name, text):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize("read", [read_class_names, load_words])
@pytest.mark.parametrize(
    "text",
    [
        "Name\nred fox\nwolf\n",
        "name;remarks\nred fox;checked\nwolf;checked\n",
        ",name\n0,red fox\n1,wolf\n",
        '"red fox"\n"wolf"\n',
        "red fox,\nwolf,\n",
        "red fox, wolf\n",
    ],
)
def test_a_list_from_a_spreadsheet(saved, read, text):
    assert read(saved("a.csv", text)) == ("red fox", "wolf")


@pytest.mark.parametrize("read", [read_class_names, load_words])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("```csv\nid,name\n0,fox\n1,wolf\n```\n", "Markdown fence"),
        ("Animals\n\nname\nfox\nwolf\n", "no title above"),
    ],
)
def test_what_surrounds_a_list_is_never_an_entry(saved, read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(saved("a.csv", text))


@pytest.mark.parametrize("names", [("no", "yes"), ("None", "mild"), ("NA", "EU")])
def test_class_names_that_look_like_values(saved, names):
    assert read_class_names(saved("a.csv", f"id,name\n1,{names[1]}\n0,{names[0]}\n")) == names


@pytest.mark.parametrize(
    "names",
    [
        ("1 star", "2 stars", "3 stars", "4 stars", "5 stars"),
        ("studio", "1 bedroom", "2 bedrooms"),
        ("1,000 yen", "5,000 won"),
        ("Boeing 747", "Airbus 320", "Cessna 172"),
    ],
)
def test_numbers_that_are_part_of_the_names_stay(saved, names):
    assert read_class_names(saved("a.txt", "\n".join(names))) == names


def test_class_names_in_json_are_tidied(saved):
    file = saved("a.json", '[" cafe\u0301 ", "red\u00a0fox"]')
    assert read_class_names(file) == ("caf\u00e9", "red fox")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "id,name\n0,\n1,\n", "no name for output 0"),
        ("a.csv", "id,name\n0,fox\n1,\n", "no name for output 1"),
        ("a.json", '["fox", null]', "no name for output 1"),
        ("a.csv", "id,name\n7,fox\n2,wolf\n", "does not count from 0 or 1"),
        ("a.csv", "0,fox\n,wolf\n2,cat\n", "the row ',wolf' is not"),
        ("a.csv", "n/a,fox\n1,wolf\n2,cat\n", "the row 'n/a,fox' is not"),
        ("a.csv", "0,fox\n1\n2,cat\n", "the row '1' is not"),
        ("a.csv", "fox;0\nwolf;1\ncat;#REF!\n", "the row 'cat;#REF!' is not"),
        ("a.csv", "0,fox\n1,wolf\n1,cat\n", "each number once"),
        ("a.csv", "20,fox\n10,wolf\n", "does not count from 0 or 1"),
        ("a.txt", "1 fox\n2 wolf\n3 cat\n5 dog\n", "does not count from 0 or 1"),
        ("a.csv", "id\n0\n1\n", "needs a column of names"),
    ],
)
def test_every_class_needs_a_name_and_a_place(saved, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read_class_names(saved(name, text))


def test_a_missing_label_leaves_the_others_as_they_are(saved):
    sentences = load_sentences(saved("a.csv", "text,label\nGood.,1\nOdd.,\nDull.,0\n"))
    assert [sentence.labels for sentence in sentences] == [{"label": "1"}, {}, {"label": "0"}]


def test_texts_in_json_lines_are_read_as_in_csv(saved):
    assert load_sentences(saved("a.jsonl", '{"text": " cafe\u0301 "}'))[0].text == "caf\u00e9"


def test_an_assertion_with_a_separate_accent_and_a_small_weight(saved):
    file = saved("a.csv", '/a/x\t/r/HasA\t/c/en/cafe\u0301\t/c/en/table\t{"weight": 5e-05}\n')
    assert open_edges(file, "en")("caf\u00e9") == (Edge("caf\u00e9", "HasA", "table", 5e-05),)


@pytest.mark.parametrize(
    "change",
    [
        str.upper,
        lambda row: row.replace("\t", " \t "),
        lambda row: row.title().replace("_", " ").replace("Hasa", "Has A"),
        lambda row: "\t".join('"{}"'.format(c.replace('"', '""')) for c in row.split("\t")),
    ],
)
def test_an_assertion_that_is_padded_recased_or_quoted(saved, change):
    row = '/a/x\t/r/HasA\t/c/en/red_fox\t/c/en/tail/n\t{"weight": 2.5}'
    file = saved("a.csv", f"{change(row)}\n{row.replace('red_fox', 'wolf')}\n")
    assert open_edges(file, "en")("red_fox") == (Edge("red_fox", "HasA", "tail", 2.5),)


def test_an_assertion_that_lacks_a_column_is_named(saved):
    row = "/a/x\t/r/HasA\t/c/en/fox\t/c/en/tail\t{}\n"
    with pytest.raises(InputError, match=r"Line 2 .* lacks a column"):
        open_edges(saved("a.csv", row + row.replace("\t", " ", 1)), "en")


def test_coco_names_and_boxes(tmp_path):
    def coco(name, left=0):
        content = {
            "images": [{"id": 1, "file_name": "a.jpg", "height": 10, "width": 10}],
            "categories": [{"id": 4, "name": name}],
            "annotations": [{"image_id": 1, "category_id": 4, "bbox": [left, 0, 5, 5]}],
        }
        return CocoFile(tmp_path / "a.json", content)

    assert coco(" cafe\u0301\u00a0table").objects(0) == [("caf\u00e9 table", (0, 0, 0.5, 0.5))]
    with pytest.raises(InputError, match=r"Category 4 .* has no name"):
        coco(None)
    with pytest.raises(InputError, match="its box is"):
        coco("dog", float("nan")).objects(0)
