import numpy as np
import pytest

from neurosym.core.errors import InputError
from neurosym.data.class_names import read_class_names
from neurosym.network.classes import imagenet_names, match_classes


def targets(labels, classes, count=None, predicted=None, order=None):
    predicted = np.zeros(len(labels), int) if predicted is None else np.array(predicted)
    found = match_classes(np.array(labels), predicted, count or len(classes), classes, order)
    return found.targets.tolist()


def test_names_decide_and_not_the_folders_order():
    classes = ["Wolf", "Siberian husky", "fox"]
    assert targets(["fox", "siberian_husky", "WOLF"], classes) == [2, 1, 0]
    assert targets(["cafe\u0301", "tea"], ["tea", "caf\u00e9"]) == [1, 0]


def test_imagenet_by_id_name_synonym_and_number():
    labels = ["n02391049", "n03530642_anything", "zebra", "Tinca tinca", "339", "n02381460_horse"]
    assert targets(labels, imagenet_names()) == [340, 599, 340, 0, 339, -1]


def test_a_name_that_fits_two_outputs_is_refused():
    with pytest.raises(InputError, match="fits the outputs '0', '2'"):
        targets(["crane"], ["crane", "hen", "crane"])


def test_an_unmatched_folder_is_named_and_other_predictions_are_pooled():
    predicted = np.array([1, 2, 2])
    found = match_classes(np.array(["b", "yak", "yak"]), predicted, 3, ["a", "b", "c"])
    assert found.targets.tolist() == [1, -1, -1] and found.unmatched == ("yak",)
    assert "'yak': those 2 samples are not counted as errors" in found.notes[0]
    assert found.name(predicted).tolist() == ["b", "other", "other"]


@pytest.mark.parametrize("classes", [["a", "b", "c"], None])
def test_no_match_at_all_is_refused(classes):
    with pytest.raises(InputError, match=r"None of the labels 'x', 'y'.*--classes"):
        targets(["x", "y"], classes, 3)


def test_without_names_sorted_order_is_assumed_unless_predictions_contradict_it():
    labels = ["cat", "dog"] * 40
    assert targets(labels, None, 2, [0, 1] * 40) == [0, 1] * 40
    assert targets(labels, None, 2, [1, 0] * 40, order=["dog", "cat"]) == [1, 0] * 40
    with pytest.raises(InputError, match="look like 'dog', 'cat'"):
        targets(labels, None, 2, [1, 0] * 40)


def test_numbered_labels_are_ids_however_bad_the_model():
    assert targets([0, 1] * 40, None, 2, [1, 0] * 40) == [0, 1] * 40
    assert targets(["0.0", "1.0"], ["no", "yes"]) == [0, 1]


def test_numbered_folders_follow_image_folder_where_the_model_does():
    labels, numbers = [str(at) for at in range(12)] * 5, list(range(12)) * 5
    as_sorted = [sorted(set(labels)).index(label) for label in labels]
    assert targets(labels, None, 12, as_sorted) == as_sorted
    assert targets(labels, None, 12, numbers) == numbers


@pytest.mark.parametrize("labels", [[1, 2], ["1", "2"], [-1, 1]])
def test_labels_that_do_not_start_at_zero_are_never_shifted(labels):
    found = match_classes(np.array(labels), np.array([0, 1]), 2, None)
    assert found.targets.tolist() == [0, 1]
    assert found.name(np.array([0, 1])).tolist() == found.labels.tolist() == list(map(str, labels))


def test_labels_from_one_are_refused_beside_names():
    with pytest.raises(InputError, match="run from 1 to 2"):
        targets([1, 2], ["cat", "dog"])
    with pytest.raises(InputError, match="3 outputs, but 2 class names"):
        targets(["cat"], ["cat", "dog"], 3)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "St. Bernard\nwolf\n"),
        ("a.txt", "\ufeffSt. Bernard \r\n\r\nwolf"),
        ("a.txt", "St. Bernard, wolf"),
        ("a.txt", "1 St. Bernard\n2 wolf"),
        ("a.csv", "0,St. Bernard\n1,wolf\n,"),
        ("a.txt", "St. Bernard 0\nwolf 1"),
        ("a.csv", "name,id\nwolf,2\nSt. Bernard,1"),
        ("a.JSON", '["St. Bernard", "wolf"]'),
        ("a.json", '{"1": "wolf", "0": "St. Bernard"}'),
        ("a.json", '{"wolf": 1, "St. Bernard": 0}'),
    ],
)
def test_class_files(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert read_class_names(tmp_path / name) == ("St. Bernard", "wolf")


def test_class_lists():
    assert read_class_names("wolf, St. Bernard") == ("wolf", "St. Bernard")
    assert len(read_class_names(",".join(f"class {at}" for at in range(300)))) == 300
    with pytest.raises(InputError, match="neither a file nor a list"):
        read_class_names("missing.txt")


def test_an_empty_class_file_is_refused(tmp_path):
    (tmp_path / "classes.txt").write_text("\n")
    with pytest.raises(InputError, match="lists no class names"):
        read_class_names(tmp_path / "classes.txt")


@pytest.mark.parametrize("classes", [None, ["cat", "dog"]])
def test_minus_one_marks_a_sample_with_no_label(classes):
    assert targets([0, -1, 1, -100] * 20, classes, 2, [0, 1, 1, 0] * 20) == [0, -1, 1, -1] * 20
    assert targets(["dog", "-1"], classes, 2, [1, 0], order=["cat", "dog"]) == [1, -1]


def test_minus_one_is_a_class_where_the_predictions_show_it():
    assert targets([-1, 0, 1] * 20, None, 3, [0, 1, 2] * 20) == [0, 1, 2] * 20
    assert targets([-1, 0, 1] * 20, None, 3, [2, 0, 1] * 20) == [-1, 0, 1] * 20


def test_a_class_file_as_places_has_it(tmp_path):
    (tmp_path / "a.txt").write_text("/b/barn 0\n/c/canal/urban 1\n/c/canal/natural 2\n")
    assert targets(["canal_natural", "barn"], read_class_names(tmp_path / "a.txt")) == [2, 0]
    (tmp_path / "a.txt").write_text("grade 0\ngrade 1\n")
    assert read_class_names(tmp_path / "a.txt") == ("grade 0", "grade 1")
