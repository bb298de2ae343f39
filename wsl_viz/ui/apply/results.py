"""A finished job of Apply: its counts, its downloads, and the first images or bags with their answers."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import streamlit as st

from wsl_viz.data.files import some
from wsl_viz.exports.bag_results import BAGS
from wsl_viz.exports.label_job import ARCHIVE
from wsl_viz.exports.results import OBJECTS, RESULTS, table_rows
from wsl_viz.jobs import Job
from wsl_viz.ui.common.model_picker import model_configs
from wsl_viz.ui.common.navigation import open_in_explore
from wsl_viz.ui.common.page import plain, showing_errors
from wsl_viz.ui.common.pictures import evidence_tile, image_card
from wsl_viz.ui.common.widgets import download_button

_SHOWN = 4

Row = dict[str, str]


class Card(NamedTuple):
    name: str
    answer: str
    picture: Path
    opens: Path | list[Path]


def describe_outputs() -> None:
    with st.container(border=True):
        st.markdown(
            f"""**What you get**

| File | Holds |
|---|---|
| `{RESULTS}` | A row for each image: the model's answer, its probability, and how many objects it found |
| `{OBJECTS}` | A row for each object: its class, its point and its box |
| `{ARCHIVE}` | Boxes and masks in the formats of VOC, COCO and YOLO, marked as model-labelled |"""
        )


def show_results(job: Job) -> None:
    if not (counts := job.result):
        return
    files = _files(job)
    bags = list(table_rows(files[BAGS])) if BAGS in files else []
    answers = counts.get("verdicts", {})
    if bags and answers:  # the job counts those of single images
        answers = dict(Counter(bag["verdict"] for bag in bags).most_common())
    with st.container(horizontal=True, gap="medium", vertical_alignment="center"):
        totals = {"Bags": len(bags) or None, "Images": counts["images"], "Objects": counts.get("objects")}
        for name, count in totals.items():
            if count is not None:
                st.metric(name, f"{count:,}", width="content")
        if answers:
            title = "Answers for the bags: " if bags else "Answers: "
            st.caption(plain(title + some((f"{name} {count:,}" for name, count in answers.items()), 12)))
    with st.container(horizontal=True, gap="xsmall"):
        for place, (name, file) in enumerate(files.items()):
            title = "Download the labels" if name == ARCHIVE else name
            download_button(title, file.read_bytes, name, type="secondary" if place else "primary")
    if RESULTS in files and job.params["model"] in model_configs():
        images = (row for row in table_rows(files[RESULTS]) if not row["error"])
        _show_cards(job, _bag_cards(job, bags, images) if bags else _image_cards(job, images))


def _files(job: Job) -> dict[str, Path]:
    """What the job left to download, the most useful first."""
    return {name: file for name in (BAGS, ARCHIVE, RESULTS, OBJECTS) if (file := job.folder / name).is_file()}


def _image_cards(job: Job, images: Iterator[Row]) -> Iterator[Card]:
    for row in islice(images, _SHOWN):
        path = Path(job.params["images"], row["file"])
        yield Card(row["file"], _answer(row), path, path)


def _bag_cards(job: Job, bags: list[Row], images: Iterator[Row]) -> Iterator[Card]:
    """A bag is shown by its best image. An image that lies beside the bags' folders is a bag of its own."""
    root, files = Path(job.params["images"]), [Path(row["file"]) for row in images]
    for row in bags[:_SHOWN]:
        best = Path(row["best file"])
        members = [best] if row["bag"] == row["best file"] else [one for one in files if one.parent == best.parent]
        yield Card(row["bag"], row["verdict"], root / best, [root / one for one in members])


def _show_cards(job: Job, cards: Iterator[Card]) -> None:
    model, tile = job.params["model"], {"auto": True, "off": False}.get(job.params.get("tile") or "")
    grid = st.grid(_SHOWN, min_column_width=140)
    for place, card in enumerate(one for one in cards if one.picture.is_file()):
        with grid.cell(), showing_errors():
            caption = f"**{plain(card.answer)}**  \n{plain(card.name)}"
            if image_card(evidence_tile(model, card.picture, tiled=bool(tile)), f"apply-{place}", card.name, caption):
                open_in_explore(model, card.opens, tile=tile)


def _answer(row: dict[str, str]) -> str:
    if "verdict" in row:
        return row["verdict"]
    if row.get("unfamiliar") == "yes":
        return "Unlike anything it learned"
    targets = (title.removesuffix("value") for title in row if title.endswith("value"))
    return ", ".join(f"{one}{row[one + 'value']} ({row[one + 'low']} to {row[one + 'high']})" for one in targets)
