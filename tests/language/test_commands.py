import json

import pytest

from neurosym.language.findings import Findings


@pytest.fixture(scope="module")
def saved(taught, tmp_path_factory):
    model, tokenizer, corpus = taught
    folder = tmp_path_factory.mktemp("model")
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    (folder / "corpus.txt").write_text("\n".join(corpus))
    return folder


def test_findings_gather_in_a_folder_that_answers_queries(cli, saved, tmp_path):
    shared = "--model", saved, "--out", tmp_path
    traced = cli("language", "trace", "<b>The {} is in", "Louvre", "Paris", *shared, "--samples", 2)
    assert traced.code == 0 and "<b>" not in next(tmp_path.glob("trace*.html")).read_text()
    Findings.open(tmp_path, str(saved)).add("earlier", [("stores", "neurons_0_1", "a fact")])
    found = cli(
        "language", "neurons", "Louvre", "Paris", "--template", "The {} is in", *shared, "--json"
    )
    assert json.loads(found.out)["probability"] > 0.5
    assert "N = neurons_0_1" in cli("query", tmp_path, 'stores(N,"a fact")').out
    assert len(Findings.open(tmp_path, str(saved)).atoms) == 3


@pytest.mark.parametrize(
    ("command", "table"),
    [
        (["probe", "--layer", 0], "probes"),
        (["omit", "--layer", 0, "--unit", 1], "phrases"),
        (["align", "--layer", 0, "--unit", 1], "phrases"),
        (["dissect", "--layer", 0], "units"),
    ],
)
def test_commands_on_a_corpus(cli, saved, tmp_path, command, table):
    options = "--model", f"hf:{saved}", "--data", saved / "corpus.txt", "--out", tmp_path, "--json"
    assert json.loads(cli("language", *command, *options).out)[table]
    assert len(list(tmp_path.glob("*.html"))) == 1


def test_mediation_reads_a_table(cli, saved, tmp_path):
    rows = "Template;Subject;Swapped;Right;Wrong\n" + "The {} near the car;cat;cats;is;are\n" * 2
    (file := tmp_path / "pairs.csv").write_text(rows)
    options = "--model", saved, "--data", file, "--neurons", 2, "--out", tmp_path / "out", "--json"
    assert len(json.loads(cli("language", "mediate", *options).out)["layers"]) == 9


def test_edit_and_undo(cli, saved, tmp_path):
    options = "--model", saved, "--edits", (file := tmp_path / "edits.safetensors"), "--json"
    fact = "The {} is in", "Louvre", "Rome"

    def probability():
        return json.loads(cli("language", "trace", *fact, *options, "--samples", 1).out)["clean"]

    more = "--corpus", saved / "corpus.txt", "--out", tmp_path / "findings"
    assert cli("language", "edit", *fact, *options, *more).code == 0
    assert "A = Rome" in cli("query", tmp_path / "findings", 'edited(_,"Louvre",A,_)').out
    assert probability() > 0.5
    assert "Edits left: 0" in cli("language", "undo", file).out and probability() < 0.1
    assert cli("language", "undo", file).code == 2


def test_other_work_is_never_overwritten(cli, saved, tmp_path):
    (tmp_path / "facts.lp").write_text("mine.")
    stopped = cli("language", "mediate", "--model", saved, "--out", tmp_path)
    assert stopped.code == 2 and "other work" in stopped.err
    assert (tmp_path / "facts.lp").read_text() == "mine."


def test_a_text_classifier_is_audited_with_concept_files(cli, tiny, tmp_path):
    for part in tiny("gpt2", classes=2):
        part.save_pretrained(tmp_path / "model")
    (concepts := tmp_path / "concepts").mkdir()
    (concepts / "praise.txt").write_text("good\ngreat\n")
    nouns = ["film", "plot", "cat", "dog", "car", "city"]
    (concepts / "place.txt").write_text("".join(f"The {noun} is in Rome.\n" for noun in nouns))
    rows = [
        f"The {a} of the {b} is {word}\t{label}\n"
        for a in nouns
        for b in nouns
        for label, word in enumerate(["bad", "good"])
    ]
    (tmp_path / "data.tsv").write_text("text\tlabel\n" + "".join(rows))
    options = "--data", tmp_path / "data.tsv", "--concepts", concepts, "--out", tmp_path / "run"
    done = cli("audit", "--model", f"hf:{tmp_path / 'model'}", *options)
    assert done.code == 0, done.err
    assert 'concept("praise").' in (tmp_path / "run/facts.lp").read_text()
