import io
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from PIL import Image

import neurosym as ns
from neurosym.data.filters import matching_rows
from neurosym.data.samples import load_as_audited

IDS = ["007", "ISIC_1.2", "c", "d"]


def photos(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (4, 4)).save(folder / name)
    return [folder / name for name in names]


def manifest(folder, **columns):
    pd.DataFrame(columns).to_csv(folder / "list.csv", index=False)
    return folder / "list.csv"


def files(samples):
    return [samples.file(at) for at in range(len(samples))]


@pytest.fixture
def birds(tmp_path):
    names = [f"gull/{name}.jpg" for name in IDS]
    photos(tmp_path, names)
    return manifest(
        tmp_path,
        img_id=[3, 2, 1, 0],
        img_filename=names,
        y=[1, 0, 1, 0],
        split=[1, 1, 2, 1],
        place=[1, 0, 0, 1],
        place_filename=[f"/o/ocean/{at}.jpg" for at in (1, 1, 2, 3)],
    )


def test_waterbirds_layout_and_the_guesses_are_said(birds, caplog):
    samples = ns.load_data(birds, where="split == 1", ignore_columns=["place", "place_filename"])
    assert samples.names == ("gull/007.jpg", "gull/ISIC_1.2.jpg", "gull/d.jpg")
    assert samples.labels.tolist() == ["1", "0", "0"]
    assert list(samples.columns) == ["img_id", "split"]
    assert "photos from 'img_filename'" in caplog.text and "labels from 'y'" in caplog.text


def test_waterbirds_as_published(real_data):
    table = pd.read_csv(real_data / "waterbirds/metadata.csv").query("split == 1")
    samples = ns.load_data(real_data / "waterbirds/metadata.csv", where="split == 1")
    assert list(samples.names) == table["img_filename"].tolist()
    assert samples.labels.astype(int).tolist() == table["y"].tolist()
    assert all(file.is_file() for file in files(samples))


def test_a_run_finds_the_same_rows_and_lends_its_columns(birds, tmp_path):
    first = ns.load_data(birds, label_column="place", where="split == 1", ignore_columns="y")
    summary = json.loads(json.dumps(first.origin.summary()))
    for again in load_as_audited(summary), load_as_audited(summary, birds):
        assert again.names == first.names and again.labels.tolist() == ["1", "0", "1"]
        assert "y" not in again.columns
    assert load_as_audited(summary, birds, where=["split == 2"]).labels.tolist() == ["0"]
    other = birds.rename(tmp_path / "other.csv")
    assert load_as_audited(summary, other).labels.tolist() == ["1", "0", "0", "1"]
    plain = manifest(tmp_path, path=["gull/c.jpg"], label=["gull"])
    assert load_as_audited({**summary, "data": str(other)}, plain).labels.tolist() == ["gull"]
    assert first.take([0]).origin.path is None


@pytest.mark.parametrize("column", ["image_id", "image", "id"])
def test_ids_without_extension_in_any_subfolder(tmp_path, column):
    made = photos(tmp_path, [f"part_{at % 2}/{name}.jpg" for at, name in enumerate(IDS)])
    samples = ns.load_data(
        manifest(tmp_path, **{column: IDS}, dx=["a", "b", "a", "b"]), label_column="dx"
    )
    assert files(samples) == made and samples.labels.tolist() == ["a", "b", "a", "b"]


def test_paths_from_the_folder_above_and_several_labels(tmp_path):
    names = [f"CheXpert/train/{name}.jpg" for name in IDS]
    made = photos(tmp_path, names)
    columns = {"Frontal/Lateral": ["Frontal"] * 3 + ["Lateral"], "Lung Opacity": [1, 0, 1.0, None]}
    file = manifest(tmp_path / "CheXpert", Path=names, Edema=[0, 0, 1, 1], **columns)
    samples = ns.load_data(
        file, label_column=["Edema", "Lung Opacity"], where="Frontal/Lateral == Frontal"
    )
    assert files(samples) == made[:3] and samples.labels.tolist() == [[0, 1], [0, 0], [1, 1]]
    assert samples.label_names == ("Edema", "Lung Opacity")


def test_an_id_in_two_folders_needs_the_root(tmp_path):
    made = photos(tmp_path, [f"{kind}/{name}.png" for kind in ("images", "masks") for name in IDS])
    file = manifest(tmp_path, id=IDS)
    with pytest.raises(ns.InputError, match=r"'images/007.png', 'masks/007.png'.*--root"):
        ns.load_data(file)
    samples = ns.load_data(file, root=tmp_path / "images")
    assert files(samples) == made[:4] == files(load_as_audited(samples.origin.summary()))


def test_two_columns_of_photos_are_not_guessed_between(tmp_path):
    photos(tmp_path, ["a.png", "b.png"])
    file = manifest(tmp_path, left=["a.png"], right=["b.png"])
    with pytest.raises(ns.InputError, match="'left', 'right' all name photos"):
        ns.load_data(file)
    assert ns.load_data(file, path_column="Right").names == ("b.png",)


def test_texts_and_pairs(tmp_path):
    file = manifest(tmp_path, premise=["a", "b"], hypothesis=["c", "007"], gold_label=["x", "y"])
    pairs = ns.load_data(file)
    assert [pairs[0], pairs[1]] == [("a", "c"), ("b", "007")] and pairs.texts() == []
    assert pairs.labels.tolist() == ["x", "y"]
    assert ns.load_data(file, text_column="hypothesis").texts() == ["c", "007"]


def test_hugging_face_parquet_with_photos_inside(tmp_path):
    def png(shade):
        Image.new("L", (3, 3), shade).save(stream := io.BytesIO(), "PNG")
        return {"bytes": stream.getvalue(), "path": None}

    features = {"label": {"names": ["dog", "cat"], "_type": "ClassLabel"}}
    table = pa.table(
        {"image": [png(5), png(9), png(7)], "label": [1, 0, -1]},
        metadata={"huggingface": json.dumps({"info": {"features": features}})},
    )
    pyarrow.parquet.write_table(table, tmp_path / "test.parquet")
    samples = ns.load_data(tmp_path / "test.parquet")
    assert [np.asarray(samples[at]).max() for at in range(3)] == [5, 9, 7]
    assert samples.labels.tolist() == ["cat", "dog", "-1"] and samples.class_order == ("dog", "cat")


TABLE = pd.DataFrame(
    {"n": [0, 1, 2, None], "My site": ["A", "b and c", None, "x, y"], "in": [True] * 3 + [False]}
)


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("n == 1", [1]),
        ("N=1.0", [1]),
        ("n != 1", [0, 2, 3]),
        ("n >= 1 and n<2", [1]),
        ("n in (0, 2)", [0, 2]),
        ("n in (0,)", [0]),
        ("n not in [0, 2]", [1, 3]),
        ("My site == a", [0]),
        ("`My site` == 'b and c'", [1]),
        ('my_site in ("x, y", A)', [0, 3]),
        ("My site != ''", [0, 1, 3]),
        ("in == false", [3]),
    ],
)
def test_filters(where, rows):
    assert np.flatnonzero(matching_rows(TABLE, [where])).tolist() == rows


def test_a_filter_takes_every_spelling_of_a_word_but_not_of_a_code():
    table = pd.DataFrame({"split": ["Test", "test", "test.", "train"], "code": list("aAab")})
    assert matching_rows(table, ["split == test"]).tolist() == [True, True, True, False]
    assert matching_rows(table, ["code == a"]).tolist() == [True, False, True, False]


def test_a_stray_photo_does_not_turn_a_table_of_inputs_into_a_manifest(tmp_path):
    photos(tmp_path, ["plots/1.png"])
    samples = ns.load_data(manifest(tmp_path, id=range(4), age=range(4), label=[0, 1, 0, 1]))
    assert samples.file(0) is None and len(samples) == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": "split == test"}, "No row is left.* has '1', '2'"),
        ({"where": "splt == 1"}, "Did you mean 'split'"),
        ({"where": "split"}, "not a filter"),
        ({"where": "split != 1 or y == 1"}, "not a filter"),
        ({"where": "split > one"}, "needs a number"),
        ({"ignore_columns": "plaice"}, "Did you mean 'place'"),
        ({"root": "nowhere"}, "not a folder"),
        ({"path_column": "place_filename", "where": "y == 1"}, "None of the manifest's photos"),
    ],
)
def test_a_wrong_option_names_the_cause(birds, options, message):
    with pytest.raises(ns.InputError, match=message):
        ns.load_data(birds, **options)


def test_options_for_a_manifest_are_refused_with_a_folder(birds):
    with pytest.raises(ns.InputError, match="'where' can only be given with a manifest"):
        ns.load_data(birds.parent, where="split == 1")
