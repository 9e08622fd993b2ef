"""The networks of the wide prior, from their targets to the commands, at a toy size."""

import csv

import numpy as np
import pytest
from astropy.table import Table

import lae21
from lae21.formats import products
from lae21.maps.dataset import Dataset

INFERENCE = {"skies": 8, "surveys_per_sky": 8, "most_maps": 4, "width": 8, "epochs": 2}


def test_a_surveys_own_network_of_x_hi(tiny, tmp_path):
    run = tiny.copy(tmp_path)
    run.run("mean_x_hi", settings={"inference": INFERENCE, "surveys": ["deep"]})
    with (run.results / "tables/mean_x_hi.csv").open() as stream:
        overall = next(csv.DictReader(stream))
    assert (overall["dataset"], overall["surveys"], overall["count"]) == ("All-deep", "all", "16")
    data = products.load(run.results / "datasets/Sh2-deep.h5", Dataset)
    laes = Table(lae21.mock_field(data.test, data.domain).laes)
    network = lae21.load_inference(run.results / "networks/All-deep/x_hi.h5")
    with pytest.raises(lae21.InputError, match="is a toy"):
        lae21.infer(laes, network=network)
    found = lae21.infer(laes, network=network, allow_toy=True)
    assert found.fields[0].tally.used == len(laes) and found.x_hi[0] < 0.2 < found.x_hi[-1]


def test_a_network_for_a_range_does_not_depend_on_its_workers(unbuilt):
    boxes = {"train": 1, "validation": 1, "test": 0}
    cubes = {"levels": 1, "width": 2, "epochs": 3}
    shipped = {"redshift_steps": 1, "boxes": boxes, "cubes_per_epoch": 4, "cubes": cubes}
    unbuilt.changes = {"shipped": shipped, "all_models": {"models": ["Sw"]}}
    found = []
    for threads in (1, 3):
        settings = {"hardware": {"threads": threads}}
        unbuilt.run("results/shipped/cubes.h5", settings=settings, cores=3)
        network = lae21.load_network(path := unbuilt.results / "shipped/cubes.h5")
        found.append(network.fit.weights)
        unbuilt.stored("shipped/cubes.h5").unlink()
        path.unlink()
    for name, weights in found[0].items():
        np.testing.assert_allclose(weights, found[1][name], atol=1e-4)
    assert network.fit.is_wide and network.surveys.redshifts == (5.7, 7.3) and network.by_density


def test_a_joint_network_for_the_runs_own_survey_and_instrument(with_datasets, tmp_path):
    run, path = with_datasets.copy(tmp_path), "volumes/networks/Sh2-deep/joint.h5"
    joint = {"cubes_per_epoch": 8, "network": {"levels": 1, "width": 4, "epochs": 2, "bins": 3}}
    settings = {"joint": joint, "forecast": {"instrument": "hera"}}
    run.run(f"results/{path}", settings=settings)
    network = lae21.load_network(run.results / path)
    assert network.fit.reads_radio and network.domain.shape == (32, 32, 8)
    survey = lae21.mock_survey("deep", tiles=(1, 1)).observed("hera", sidelobes=0, band_mhz=10)
    sky = lae21.predict(survey.catalogue, network, image=survey.images, allow_toy=True)
    assert sky.images and sky.values.shape[2] == 8
    assert np.nanmin(sky.extras["sigma"]) > 0 and 0 < np.nanmean(sky.extras["p_ionized"]) < 1
