from streamlit.testing.v1 import AppTest

from wsl_viz import jobs
from wsl_viz.jobs.store import kept_models_folder


def jobs_page(gate):
    import streamlit as st

    from wsl_viz.ui.common.jobs_panel import jobs_panel, start_job
    from wsl_viz.ui.common.page import showing_errors

    if st.button("Start", key="start"):
        with showing_errors():
            start_job("bags", "Musk", {"gate": gate})
    jobs_panel(["bags"], lambda job: st.text(job.status))


def page(tmp_path):
    return AppTest.from_function(jobs_page, args=(tmp_path / "gate",), default_timeout=120).run()


def test_a_job_is_started_cancelled_resumed_and_deleted(tmp_path, monkeypatch):
    monkeypatch.setenv("WSL_VIZ_CLASSROOM", "0")
    app = page(tmp_path).button("start").click().run()
    assert app.text[0].value in ("queued", "running")
    assert app.button("jobs-bags-cancel").click().run().text[0].value == "cancelled"
    assert app.button("jobs-bags-resume").click().run().text[0].value in ("queued", "running")
    app.button("jobs-bags-cancel").click().run().button("jobs-bags-delete").click().run()
    assert (jobs.list_jobs(), len(app.text), len(app.exception)) == ([], 0, 0)


def test_a_classroom_neither_starts_nor_sees_jobs(tmp_path, monkeypatch):
    monkeypatch.setenv("WSL_VIZ_CLASSROOM", "1")
    owners = jobs.submit("bags", "Private", {})
    app = page(tmp_path).button("start").click().run()
    assert [job.id for job in jobs.list_jobs()] == [owners.id]
    assert (len(app.error), len(app.text), len(app.button)) == (2, 0, 1)


def test_a_second_click_queues_nothing_and_delete_keeps_the_models(tmp_path, monkeypatch):
    monkeypatch.setenv("WSL_VIZ_CLASSROOM", "0")
    page(tmp_path).button("start").click().run().button("start").click().run()
    [job] = jobs.list_jobs()
    (job.folder / "model-0.safetensors").write_bytes(b"weights")
    jobs.delete(job.id)
    assert [path.read_bytes() for path in kept_models_folder().glob("* Musk/*")] == [b"weights"]
