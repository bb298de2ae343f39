"""Every name that the first release's docs offered, under its module path and with its keywords."""

import numpy as np
import pytest
import torch

import wsl_viz
from tests.training.tiny import FORMATS, OPTIONS, Notes, photo
from wsl_viz.cli.main import main
from wsl_viz.models.archive import pack_model

MODEL = FORMATS / "model-1"
POOLING_FLAGS = "--pooling --k-plus --k-minus --alpha --beta --maps"
IMAGE_FLAGS = f"--out --model --scale --level --threshold --fast --device {POOLING_FLAGS}"
FLAGS = {
    "app": "--host --port --classroom --device",
    "explain": f"{IMAGE_FLAGS} --top --no-figure --no-mask --html",
    "label": IMAGE_FLAGS,
    "train": "--name --overwrite --description --split --no-validation --backbone --size --pool-first --loss --epochs "
    "--learning-rate --batch-size --fine-tune --method --region-scale --crops --svm-c --no-patches --seed "
    f"--checkpoints --device {POOLING_FLAGS}",
    "evaluate": "--model --split --json --exact --device",
    "bags": "--method --kernel --folds --repeats --seed --C --lam --bag-column --label-column --ignore-column "
    "--positive --predictions --save --model --json",
    "models": "--paths",
    "import": f"--name --classes --size {POOLING_FLAGS}",
    "cache": "--clear",
}


@pytest.mark.parametrize("command", FLAGS)
def test_the_flags(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert set(FLAGS[command].split()) <= set(capsys.readouterr().out.replace(",", " ").split())


def test_evidence(multi, tmp_path):
    model = wsl_viz.load_model(MODEL, device="cpu", fast=False)
    settings = {"k_plus": 2, "k_minus": "5%", "alpha": 0.5, "maps": 3, "pooling": "wildcat", "beta": None}
    evidence = wsl_viz.explain(photo(multi, 1), model=model, scale=0, **settings).with_settings(**settings)
    assert isinstance(evidence, wsl_viz.Evidence) and evidence.model.classes == ("blue", "green", "red")
    red = evidence["red"]
    assert red.score == pytest.approx(red.top + 0.5 * red.low) == evidence.scores[2] and red in evidence.best(5)
    assert (red.name, red.probability, len(red.point)) == ("red", evidence.probabilities[2], 2)
    assert (len(red.h_plus), len(red.h_minus), evidence.class_maps.shape) == (2, 3, (3, 8, 8))
    assert evidence.modality_maps("red").shape == (evidence.modality_count, 8, 8) == (3, 8, 8)
    assert isinstance(evidence.without_modalities("red", [0]), wsl_viz.Evidence)
    found = evidence.segment(level="crf", threshold=0.3, hidden=["green"])
    assert {found.labels[value] for value in np.unique(found.mask)} == {"background", "red"} and not found.unsure
    assert found.objects[0].name == "red" and found.to_image().size == found.cut_out("red").size == (160, 120)
    assert evidence.figure("red").axes and "<html" in evidence.to_html() and "<iframe" in evidence._repr_html_()
    evidence.save(tmp_path / "out", top=2, figure=False, mask=True)
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"evidence.json", "maps.npz", "mask.png"}


def test_pool_takes_the_last_axis_alone():
    scores = torch.arange(24.0).view(1, 2, 3, 4)
    torch.testing.assert_close(wsl_viz.pool(scores, wsl_viz.PRESETS["max"]), scores[..., -1])
    torch.testing.assert_close(wsl_viz.pool(scores, wsl_viz.Pooling(1, 1, 0.5)), scores[..., -1] + scores[..., 0] / 2)


def test_data_training_evaluation_and_import(single, tmp_path):
    from wsl_viz.data.reading import read_dataset
    from wsl_viz.data.splits import training_split

    dataset = read_dataset(single)
    assert (dataset.classes, dataset.multi_label) == (("blue", "green", "red"), False) and dataset.warnings is not None
    assert [len(part) for part in training_split(dataset, seed=0)] == [18, 6]
    options = OPTIONS | {
        "split": "train",
        "validation": True,
        "pooling": "top",
        "k_plus": 2,
        "k_minus": 1,
        "alpha": 0.5,
    }
    options |= {"beta": None, "maps": 2, "pool_first": False, "loss": "one-vs-all", "fine_tune": False, "solver": None}
    options |= {"region_scales": (50,), "crops": False, "svm_c": 1, "patches": False, "description": "mine", "seed": 1}
    model = wsl_viz.train(single, "mine", overwrite=True, device="cpu", progress=Notes(), workdir=tmp_path, **options)
    report = wsl_viz.evaluate(single, model, split="val", exact=True, device="cpu", progress=Notes())
    assert report.figures["accuracy"] == model.config.scores["accuracy"]
    assert wsl_viz.import_model(pack_model(MODEL), "copy").classes == model.classes
    with pytest.raises(wsl_viz.WslVizError):
        wsl_viz.load_model("none")


def test_bags_and_their_svms(tmp_path):
    from wsl_viz import bags, svm

    values = np.random.default_rng(0).normal(size=(12, 3, 2))
    values[6:, 0] += 6
    rows = [f"b{bag},{int(bag >= 6)},{x:.3f},{y:.3f}" for bag in range(12) for x, y in values[bag]]
    (tmp_path / "bags.csv").write_text("\n".join(["bag,label,x,y", *rows]))
    data, recipe = bags.read_bags(tmp_path / "bags.csv", None, bags.Columns("bag", "label")), bags.Recipe(C=100)
    assert isinstance(data, bags.BagSet) and "symil" in bags.METHODS
    assert bags.cross_validate(data, [recipe], 2)[0].figures()["accuracy"] > 70
    bags.save_model(bags.train_model(data, recipe), tmp_path / "model")
    assert isinstance(bags.load_model(tmp_path / "model"), bags.BagModel)
    scaled = svm.BagScaler().fit_transform(data.bags)
    for kind in (svm.SyMIL, svm.MANTRA, svm.LSVM, svm.LSSVM, svm.InstanceSVM, svm.WitnessSVM):
        fitted = kind(C=100).fit(scaled, data.targets)
        assert isinstance(fitted, svm.BagClassifier) and fitted.score(scaled, data.targets) > 0.7
        assert len(fitted.instance_scores(scaled)) == len(fitted.extreme_instances(scaled)[0]) == 12
    assert issubclass(svm.SingleClassWarning, Warning)


def test_jobs():
    from wsl_viz.jobs import Job, cancel, delete, list_jobs, load_job, resume, submit

    job = submit(kind="export", title="mine", params={})
    assert isinstance(job, Job) and cancel(job.id).resumable and resume(job.id).id == load_job(job.id).id
    assert [one.title for one in list_jobs(["export"])] == ["mine"]
    delete(job.id)
    assert list_jobs() == []
