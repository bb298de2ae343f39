"""Train, Evaluate and Models say how the data was read, and what a score is worth."""

import shutil

import pytest
from PIL import Image

from tests.browser.assertions import expect
from tests.browser.forms import button, choose, enter, give_path, job_params, metric, run_job, use_tiny_backbone, visit
from tests.training.tiny import COLOURS, squares, train


@pytest.fixture
def table(tmp_path):
    """Images that no model can tell apart, a table with two columns that could be the labels, and a stray image."""
    rows = [("train", "sound")] * 8 + [("train", "faulty")] * 2 + [("val", "sound")] * 3 + [("val", "faulty")]
    (folder := tmp_path / "greys").mkdir()
    for number in range(len(rows) + 1):
        Image.new("RGB", (40 + number, 30), "grey").save(folder / f"{number}.png")
    lines = [f"{i}.png,{split},{kind},{('matt', 'gloss')[i % 2]}" for i, (split, kind) in enumerate(rows)]
    (folder / "sheet.csv").write_text("\n".join(["file,split,kind,finish", *lines]))
    return folder


def test_a_reading_is_overruled_and_a_model_that_only_guesses_says_so(page, owner, table):
    page.goto(f"{owner.url}/train")
    give_path(page, table)
    expect(page.get_by_role("alert").filter(has_text="cannot tell which column")).to_be_visible()
    page.get_by_text("Read it differently").click()
    enter(page.get_by_role("textbox", name="Columns of labels"), "kind")
    expect(page.get_by_text("Read as").first).to_contain_text("kind")
    expect(page.get_by_role("alert").filter(has_text="14.png")).to_be_visible()

    use_tiny_backbone(page)
    page.get_by_text("128", exact=True).click()
    expect(page.get_by_text("backbone at 128 px")).to_be_visible()
    page.get_by_text("Keep each image's shape").click()
    expect(page.get_by_text("· squeezed into a square")).to_be_visible()
    for layers, words in {"last": "valid integer", "1": "· layers 1 ·"}.items():
        enter(page.get_by_role("textbox", name="Layers"), layers)
        expect(page.get_by_text(words)).to_be_visible()
    run_job(page, "Train")
    expect(metric(page, "Accuracy")).to_contain_text("Guessing: 80.0%")
    expect(page.get_by_role("alert").filter(has_text="gives one answer")).to_be_visible()
    assert not job_params(owner)["greys"]["options"].keys() & {"learning_rate", "batch_size", "epochs", "pooling"}

    visit(page, "Models")
    expect(page.get_by_role("alert").filter(has_text="gives one answer")).to_be_visible()
    expect(page.get_by_text("Guessing: 80.0%")).to_be_visible()
    expect(page.get_by_role("alert").filter(has_text="is no better than guessing")).to_be_visible()
    expect(page.get_by_alt_text("The evidence of greys")).to_be_visible()

    visit(page, "Evaluate")
    expect(page.get_by_text("It was trained on none of these 4 images")).to_be_visible()
    cached = set(owner.home.glob("cache/**/*"))
    button(page, "Retrain and compare").click()
    run_job(page, "Start the study")
    expect(page.get_by_text("Pooled first (architecture B)")).to_be_attached()
    assert len(set(owner.home.glob("cache/**/*")) - cached) <= 4  # those of val, which training did not need


def test_evaluate_knows_the_training_images_after_a_rename_and_a_new_photo(page, owner, tmp_path, monkeypatch):
    monkeypatch.setenv("WSL_VIZ_HOME", str(owner.home))
    photos = squares(tmp_path / "squares") / "JPEGImages"
    for index in range(18):
        (folder := tmp_path / "before" / f"{list(COLOURS)[index % 3]} one").mkdir(parents=True, exist_ok=True)
        shutil.copy(photos / f"train{index:02}.jpg", folder)
    train(tmp_path / "before", "folders", patches=False, group_by=r"train\d+")
    data = (tmp_path / "before").rename(tmp_path / "after")
    shutil.copy(photos / "val00.jpg", data / "blue one")

    page.goto(f"{owner.url}/evaluate")
    button(page, "Choose data").click()
    give_path(page, data)
    expect(page.get_by_text("15 of these 19 images, so only the other 4 are scored")).to_be_visible()
    page.keyboard.press("Escape")
    run_job(page, "Evaluate")
    expect(metric(page, "Images right")).to_contain_text("4 of 4")
    expect(metric(page, "Accuracy")).to_contain_text("Guessing: 50.0%")
    expect(page.get_by_role("radio", name="Right: 4")).to_be_checked()
    expect(button(page, "Open in Explore")).to_have_count(4)
    for split, words in {"held-out": "none of these 3 images", "all": "so its scores are too high"}.items():
        choose(page, "Split", split)
        expect(page.get_by_text(words)).to_be_visible()
