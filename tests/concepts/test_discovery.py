import numpy as np
import pytest
import torch
from PIL import Image
from torchvision import transforms

import neurosym as ns
from neurosym.concepts.methods.ace import rank_clusters
from neurosym.concepts.patches import as_seen, patch_photos
from neurosym.data.scenes import draw_scenes
from neurosym.network.model import Network


def test_a_background_is_found_as_a_concept_of_whole_pictures(trains):
    bank = ns.discover_concepts(trains.model, trains.data, patches=4000)
    fresh = draw_scenes(300, 3, rule="tanker", shortcut=None)
    table = ns.extract_facts(trains.model, bank, fresh.tensor()).table()
    agreement = (table == fresh.concepts[["meadow"]].to_numpy()).mean(0)
    concept = bank.concepts[agreement.argmax()]
    assert agreement.max() > 0.97
    assert bank.calibrated
    shown = [int(patch["sample"]) for patch in concept.details["patches"]]
    assert trains.scenes.concepts["meadow"][shown].all()
    assert len(patch_photos(trains.model, concept, trains.data, 5)) == 5
    assert set(rank_clusters(bank)["target"]) == {"express", "slow"}
    with pytest.raises(ns.InputError, match="found in other data"):
        patch_photos(trains.model, concept, trains.data[0][:1])


def test_what_cannot_be_searched_is_refused(trains, planted):
    with pytest.raises(ns.InputError, match="in pictures only"):
        ns.discover_concepts(planted.model, planted.draw(20, 1)[0])
    for photos in trains.data[0][:3], torch.zeros(10, 3, 32, 96):
        with pytest.raises(ns.InputError, match="No part recurs"):
            ns.discover_concepts(trains.model, photos)


def test_a_picture_is_shown_cropped_and_in_its_own_colours(trains):
    steps = (
        transforms.CenterCrop(20),
        transforms.ToTensor(),
        transforms.Normalize([0.2, 0.5, 0.7], 0.1),
    )
    photo = Image.fromarray(trains.scenes.images[0])
    seen = as_seen(Network(trains.model, transforms.Compose(steps)), photo)
    assert np.array_equal(seen, steps[0](photo))
