import json

from streamlit.testing.v1 import AppTest

import wsl_viz
from tests.image_bags.synthetic import TINY, bursts
from tests.numbers.synthetic import SIDE, dot_set
from tests.training.tiny import BACKBONE
from wsl_viz import jobs
from wsl_viz.exports import label_job
from wsl_viz.jobs.store import RESULT, job_root, save
from wsl_viz.progress import SILENT
from wsl_viz.storage import APP_ROOT
from wsl_viz.ui.apply import results


def applied(model, images, monkeypatch):
    """The page after its job has run."""
    params = {"images": str(images), "model": model.name, "level": "argmax"}
    job = jobs.Job(id="20260101-120000-export-0a1b2c", kind="export", title="some", params=params, status="done")
    job.folder.mkdir(parents=True)
    (job_root(job.id) / RESULT).write_text(json.dumps(label_job.run(params, job.folder, SILENT)))
    save(job)
    monkeypatch.setenv("WSL_VIZ_CLASSROOM", "0")
    app = AppTest.from_file(APP_ROOT / "pages" / "apply.py", default_timeout=120).run()
    assert [one.value for one in (*app.exception, *app.error)] == []
    return app


def downloads(app):
    return [one.label for one in app.get("download_button")]


def test_a_model_of_bags_answers_for_each_bag(tmp_path, monkeypatch):
    model = wsl_viz.train(data := bursts(tmp_path / "bursts"), "of-bursts", bag_by="folder", k_plus="5%", **TINY)
    app = applied(model, data / "test" / "red", monkeypatch)
    assert [(one.label, one.value) for one in app.metric][:2] == [("Bags", "2"), ("Images", "8")]
    assert [one.value for one in app.caption][-2:] == ["**red**  \nb6", "**red**  \nb7"]
    assert downloads(app)[0] == "bags.csv"

    opened = []
    monkeypatch.setattr(results, "open_in_explore", lambda model, shown, tile: opened.extend(shown))
    app.button("apply-0").click().run()
    assert opened == sorted((data / "test" / "red" / "b6").iterdir())


def test_a_counter_gives_its_values_and_its_points(tmp_path, monkeypatch):
    data = dot_set(tmp_path / "dots")
    model = wsl_viz.train(data, "dots", target="count", backbone=str(BACKBONE), sizes=(SIDE,))
    app = applied(model, data / "test", monkeypatch)
    assert [one.label for one in app.metric] == ["Images", "Objects"]
    assert downloads(app) == ["results.csv", "objects.csv"]
    assert " to " in app.caption[-1].value
