"""`wsl-viz reproduce`, on generated data and a tiny random network."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.data.synthetic import image_bytes, write
from tests.svm.samples import planted_csv
from tests.training.tiny import COLOURS, FLAGS, Notes, squares
from wsl_viz.bags import Recipe, cross_validate, read_bags
from wsl_viz.cli.main import main
from wsl_viz.errors import WslVizError
from wsl_viz.reproduce.data_search import mil_files, scene_folder, voc_folder
from wsl_viz.reproduce.experiments import EXPERIMENTS
from wsl_viz.reproduce.fits import Fit, Fitter
from wsl_viz.reproduce.report import describe, save_results
from wsl_viz.reproduce.results import Gain, Results
from wsl_viz.reproduce.scenes import training_images

SAVED = Path(__file__).with_name("results-1.json")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """One folder that holds all three sets."""
    root = tmp_path_factory.mktemp("data")
    squares(root / "VOCdevkit" / "VOC2007", multi_label=True)
    scenes = {
        f"scenes/{name}/{index}.png": image_bytes(Image.new("RGB", (40 + index, 40), colour), "PNG")
        for name, colour in zip(("coast", "forest", "street"), COLOURS.values(), strict=True)
        for index in range(3)
    }
    return write(root, files=scenes | {"mil/musk1.csv": planted_csv(n_bags=4)})


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main(["reproduce", *map(str, arguments)])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def results(run, data):
    def results(table, *options, seeds=1):
        status, out, _ = run(table, "--data", data, "--seeds", seeds, "--json", *options)
        assert status == 0
        return Results.model_validate_json(out)

    return results


def test_the_list_names_each_table_and_its_data(run):
    listed = json.loads(run("--json")[1])["experiments"]
    assert [one["table"] for one in listed] == ["3.4", "4.2", "5.2", "6.2", "6.3", "6.4"]
    text = run()[1]
    assert all(one[field] in text for one in listed for field in ("table", "title", "data", "layout"))


@pytest.mark.parametrize("experiment", EXPERIMENTS.values(), ids=EXPERIMENTS)
def test_the_thesis_figures_bear_out_the_thesis_claims(experiment):
    figures = {row.title: row.thesis for row in experiment.rows}
    for claim in experiment.claims:
        column = next(iter(figures[claim.worse]))
        assert figures[claim.better][column] > figures[claim.worse][column]


def test_a_table_is_printed_and_saved_with_each_seed(run, data):
    status, out, err = run("6.4", "--data", data, "--seeds", 2, "--epochs", 2, *FLAGS)
    folder = Path("thesis-results", "table-6.4")
    assert status == 0 and str(folder) in err
    saved = Results.model_validate_json((folder / "results.json").read_bytes())
    cells = list(saved.column("map").values())
    assert [cell.thesis for cell in cells] == [89.0, 90.3, 91.6, 92.0]
    assert saved.claims[0].values == pytest.approx(np.subtract(cells[1].values, cells[0].values))
    assert f"{np.mean(cells[0].values):.1f} ± {np.std(cells[0].values, ddof=1):.1f}" in out
    assert "ResNet-101, fine-tuned" in out and "trained on train (18), scored on val (6)" in out
    first = next(csv.DictReader((folder / "results.csv").read_text("utf-8-sig").splitlines()))
    assert (first["row"], float(first["seed_1"])) == ("α = 1, M = 1", pytest.approx(cells[0].values[1]))
    assert Image.open(folder / "plot.png").format == "PNG"
    assert json.loads((folder / "results.json").read_bytes()).keys() == json.loads(SAVED.read_bytes()).keys()


def test_the_other_tables_on_voc_share_their_baseline(results):
    tables = {table: results(table, "--epochs", 1, *FLAGS) for table in ("5.2", "6.2", "6.3")}
    for table, found in tables.items():
        assert found.rows == [row.title for row in EXPERIMENTS[table].rows]
        assert [gain.verdict for gain in found.claims] == ["needs more seeds"] * len(EXPERIMENTS[table].claims)
    baselines = {"5.2": "Max + min", "6.2": "A: classify, then pool", "6.3": "M = 1"}
    assert len({tables[table].column("map")[row].mean for table, row in baselines.items()}) == 1
    assert list(tables["6.3"].column("map_correlation")) == tables["6.3"].rows[1:]


def test_both_solvers_learn_the_scenes(results):
    found = results("4.2", *FLAGS)
    assert [cell.mean for cell in found.column("accuracy").values()] == [100] * 3
    assert found.protocol[0].ours == "6 to train on and 3 to score"
    assert "3 classes and not 15" in found.notes[-1]


def test_a_split_of_the_scenes_follows_the_seed_and_takes_at_most_100_a_class():
    labels = np.repeat([0, 1], [300, 9])
    assert np.bincount(labels[training_images(labels, 0)]).tolist() == [100, 6]
    assert (training_images(labels, 0) != training_images(labels, 1)).any()


def test_the_bags_are_cross_validated_and_a_missing_set_is_named(results, data):
    found = results("3.4", "--method", "lssvm")
    [direct] = cross_validate(read_bags(data / "mil/musk1.csv"), [Recipe("lssvm")])
    assert found.column("Musk1")["LSSVM"].values == [direct.accuracies.mean()]
    assert (found.column("Musk")["SyMIL"].thesis, found.column("Musk1")["SyMIL"].thesis) == (88.2, 88.5)
    assert found.columns[0].title == "Musk sets (ours lack Musk2)"


def test_the_folder_may_be_the_set_or_one_above_it(data):
    voc, scenes, musk = data / "VOCdevkit/VOC2007", data / "scenes", data / "mil/musk1.csv"
    assert {voc_folder(one) for one in (data, voc.parent, voc)} == {voc}
    assert {scene_folder(one) for one in (data, scenes)} == {scenes}
    assert [mil_files(one) for one in (data, musk.parent, musk)] == [{"Musk1": musk}] * 3


def test_of_several_voc_sets_2007_is_taken_and_no_other_is_guessed(tmp_path):
    write(tmp_path, "VOC2010/Annotations/a.xml", "VOC2012/Annotations/a.xml")
    with pytest.raises(WslVizError, match="several sets could be meant"):
        voc_folder(tmp_path)
    assert voc_folder(write(tmp_path, "VOC2007/Annotations/a.xml")) == tmp_path / "VOC2007"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("9.9 --data {}", "no experiment for Table 9.9; choose from 3.4, 4.2"),
        ("--data {}", "Name the table to run"),
        ("6.4", "needs PASCAL VOC 2007"),
        ("6.4 --data {}/absent", "absent: no such file or folder"),
        ("6.4 --data {}/scenes", "the data is not there. Table 6.4 needs PASCAL VOC 2007"),
        ("4.2 --data {}/mil", "the data is not there. Table 4.2 needs 15-Scene"),
        ("3.4 --data {}/scenes", "the data is not there. Table 3.4 needs the MIL benchmarks"),
        ("3.4 --data {} --size 64", "does not use this option (--size)"),
        ("3.4 --data {} --method magic", "'magic' is not a method"),
        ("4.2 --data {} --C 0", "C must be a number above 0"),
        ("6.4 --data {} --k many", "must be a count"),
        ("6.4 --data {} --k 0", "k must select at least one region"),
        ("6.4 --data {} --seeds 101", "from 1 to 100 seeds"),
        ("6.4 --data {0} --out {0}/mil/musk1.csv", "a file is in the way"),
        ("4.2 --data {0} --out {0}/scenes/out", "would be taken for data"),
    ],
)
def test_a_mistake_gets_one_clear_line(run, data, arguments, message):
    status, out, err = run(*(word.format(data) for word in arguments.split()))
    assert (status, out, len(err.splitlines())) == (1, "", 1) and message in err


def test_finished_fits_are_used_again_unless_damaged_or_refitted(home):
    seen, notes = [], Notes()
    fits = {"one": Fit("key", lambda seed, _: seen.append(seed) or {"score": seed})}
    Fitter(1, notes)(fits)
    assert [one.figures["score"] for one in Fitter(2, notes)(fits)["one"]] == [0, 1]
    assert seen == [0, 1] and "1 of 2 models" in notes.warnings[0] and ("Fitting", 1) in notes.steps
    Fitter(1, notes, refit=True)(fits)
    for file in home.rglob("*.json"):
        file.write_text("{")
    Fitter(1, notes)(fits)
    assert seen == [0, 1, 0, 0]


@pytest.mark.parametrize(
    ("values", "verdict"),
    [
        ([1.0, 1.1, 1.2], "holds"),
        ([-1.0, -1.1, -1.2], "reversed"),
        ([0.1, 1.0, 3.0], "no clear difference"),
        ([0.1, 0.1, 0.1], "no clear difference"),
    ],
)
def test_a_verdict_needs_a_gain_beyond_the_spread(values, verdict):
    assert Gain(claim="", column="", thesis=1, values=values).verdict == verdict


def test_the_saved_example_still_reads_and_other_results_never_replace_it(tmp_path):
    saved = Results.model_validate_json(SAVED.read_bytes())
    assert "α = 0.7 beats α = 1" in describe(saved)
    folder = save_results(saved, tmp_path)
    assert json.loads((folder / "results.json").read_bytes()) == json.loads(SAVED.read_bytes())
    assert save_results(saved.model_copy(update={"data": "other"}), tmp_path).name == "table-6.4-run-2"
