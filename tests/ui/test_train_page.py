import json
import shutil

from streamlit.testing.v1 import AppTest

from tests.data.synthetic import image_bytes, write
from tests.training.tiny import FORMATS
from wsl_viz import jobs, load_model
from wsl_viz.jobs.store import save
from wsl_viz.storage import APP_ROOT
from wsl_viz.training.job import DRAFT
from wsl_viz.ui.common import jobs_panel
from wsl_viz.ui.train import monitor


def train_page(monkeypatch):
    monkeypatch.setenv("WSL_VIZ_CLASSROOM", "0")
    monkeypatch.setattr(monitor, "prestart", lambda kind: None)
    return AppTest.from_file(APP_ROOT / "pages" / "train.py", default_timeout=120).run()


def labelled(widgets, label):
    return next(one for one in widgets if one.label == label)


def test_the_first_model_of_a_stopped_job_is_kept_under_the_jobs_name(monkeypatch):
    params = {"name": "early", "data": "shapes", "options": {}}
    job = jobs.Job(id="20260101-120000-train-0a1b2c", kind="train", title="early", params=params, status="cancelled")
    config = shutil.copytree(FORMATS / "model-2", job.folder / DRAFT) / "config.json"
    facts = {"interval": [61.5, 80], "groups": "7 groups, by folder", "suspects": ["good/odd.png"]}
    config.write_text(json.dumps(json.loads(config.read_text()) | facts))
    save(job)

    app = labelled(train_page(monkeypatch).button, "Keep this model").click().run()
    assert not app.exception and jobs.load_job(job.id).status == "done"
    assert load_model("early").config.interval == (61.5, 80)
    captions = " ".join(caption.value for caption in app.caption)
    assert "95% interval: 61.5 to 80.0" in captions and "7 groups" in captions
    assert "good/odd.png" in [code.value for code in app.code]


def test_a_tables_column_is_grouped_by(monkeypatch, tmp_path):
    rows = "".join(f"{number}.png,{'ab'[number % 2]},p{number // 2}\n" for number in range(12))
    images = {f"{number}.png": image_bytes(None, "PNG") + bytes(number) for number in range(12)}
    folder = write(tmp_path / "set", files=images | {"labels.csv": f"file,label,patient\n{rows}".encode()})
    started = []
    monkeypatch.setattr(jobs_panel, "start_job", lambda kind, title, params: started.append(params))
    app = train_page(monkeypatch)
    app.session_state["data-origin"], app.session_state["data-path"] = "path", str(folder)

    labelled(app.run().text_input, "Group by").set_value("nothing like it").run()
    assert "Cannot group by" in app.error[0].value
    labelled(app.text_input, "Group by").set_value("patient").run()
    labelled(app.button, "Train").click().run()
    assert [(one["options"]["group_by"], one["reading"]) for one in started] == [("patient", {"group_by": "patient"})]
