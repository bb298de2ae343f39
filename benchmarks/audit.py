"""Auditing and correcting: python -m benchmarks.audit DATA [shortcuts] [labels] [correction] [speed]

DATA holds huskies/, flowers/, scene15/ and VOC2007/. Features stay in WSL_VIZ_HOME's cache, and times are taken with
them there.
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

import wsl_viz
from benchmarks.browser import page_script
from benchmarks.common import print_table, seconds
from benchmarks.shortcuts import planted_sets, write_set
from tests.harness import chromium, new_page
from wsl_viz.audits.inputs import AuditInputs
from wsl_viz.data.dataset import Dataset
from wsl_viz.data.reading import read_dataset
from wsl_viz.models.catalog import delete_model
from wsl_viz.models.model import Model
from wsl_viz.viewer.audit_payload import findings
from wsl_viz.viewer.audit_pictures import AuditPictures

ANIMALS = ("cat", "cow", "dog", "horse", "sheep")
SWAPPED_SHARE, SEEDS = 0.1, range(5)

Marker = Callable[[wsl_viz.Audit, int], np.ndarray]  # how much of each region of an image is the shortcut


@contextmanager
def trained(data: Path | Dataset) -> Iterator[Model]:
    try:
        yield wsl_viz.train(data, "benchmark", overwrite=True, patches=False)
    finally:
        delete_model("benchmark")


def off_the_animal(audit: wsl_viz.Audit, image: int) -> np.ndarray:
    """As the `voc` model's segmenter sees it, so the choice of concepts is model-labelled."""
    voc = wsl_viz.load_model("voc")
    segmenter = voc.postprocessing[0].segmenter
    assert segmenter is not None
    votes = segmenter(audit.inputs.encodings[image].regions, [voc.label(name) for name in ANIMALS])
    return (votes.argmax(dim=0) == 0).numpy()


def by_masks(masks: Path) -> Marker:
    def marker(audit: wsl_viz.Audit, image: int) -> np.ndarray:
        mask = np.asarray(Image.open(masks / audit.images.files[image])) / 255
        return audit.survey.predictions[image].grid.downsample(mask).ravel()

    return marker


def mended(data: Path, marker: Marker) -> list[object]:
    """Mutes each concept whose typical regions are mostly the shortcut. `test` is hidden until both models exist."""
    whole = read_dataset(data)
    dataset = replace(whole, splits={name: split for name, split in whole.splits.items() if name != "test"})
    with trained(dataset) as model:
        audit = wsl_viz.audit(dataset, model)
        marked = {image: marker(audit, image) > 0.5 for image in audit.images.examined}
        typical = {concept: audit.concepts.typical(concept) for concept in audit.concepts.ids}
        muted = [one for one, places in typical.items() if 2 * sum(marked[i][at] for i, at in places) > len(places)]
        corrected = audit.corrected(*(wsl_viz.Mute(concept=concept) for concept in muted)).model
        scores = [wsl_viz.evaluate(whole, one, split="test").figures["accuracy"] for one in (model, corrected)]
    return [data.name, len(whole.splits["test"]), f"{len(muted)} of {len(typical)}", *scores]


def shortcuts(data: Path, scratch: Path) -> None:
    rows = [mended(data / "huskies", off_the_animal)]
    for name, images in planted_sets(data).items():
        write_set(images, scratch / name, scratch / f"{name}-masks")
        rows.append(mended(scratch / name, by_masks(scratch / f"{name}-masks")))
    print_table(["Data", "Test images", "Concepts muted", "Accuracy before", "After"], rows)


def labels(data: Path, _: Path) -> None:
    dataset, found = read_dataset(data / "flowers"), []
    for seed in SEEDS:
        random, samples, classes = np.random.default_rng(seed), list(dataset.splits["all"]), len(dataset.classes)
        swapped = random.choice(len(samples), round(SWAPPED_SHARE * len(samples)), replace=False).tolist()
        for image in swapped:
            label = (samples[image].labels[0] + int(random.integers(1, classes))) % classes
            samples[image] = replace(samples[image], labels=(label,))
        noisy = replace(dataset, splits={"all": tuple(samples)})
        with trained(noisy) as model:
            suspects = wsl_viz.audit(noisy, model).suspects[: len(swapped)]
        found.append(round(100 * np.mean([suspect.image in swapped for suspect in suspects])))
    print_table(["Swaps among as many top suspects, by seed", "Mean"], [[found, float(np.mean(found))]])


def correction(data: Path, _: Path) -> None:
    """From a mute to what the page is sent, for the concept that leads each class."""
    with trained(data / "flowers") as model:
        audit = wsl_viz.audit(data / "flowers", model)
        findings(audit, pictures := AuditPictures(audit))

        def mute(concept: int) -> None:
            json.dumps(findings(audit.corrected(wsl_viz.Mute(concept=concept)), pictures))

        leaders = dict.fromkeys(audit.survey.leading(shares)[0][0] for shares in audit.survey.plus)
        times = [seconds(lambda concept=concept: mute(concept)) for concept in leaders]  # type: ignore[misc]
    print_table(["Images", "Median seconds", "Slowest"], [[len(audit.images), float(np.median(times)), max(times)]])


def speed(data: Path, scratch: Path) -> None:
    AuditInputs.of(data / "VOC2007", "voc")
    command = [sys.executable, "-m", "wsl_viz", "audit", str(data / "VOC2007"), "--model", "voc", "--out", str(scratch)]
    start, peak, process = time.perf_counter(), 0, psutil.Popen(command)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.1)
    size = (scratch / "report.html").stat().st_size >> 20
    print_table(["Seconds", "Peak MB", "Report MB"], [[time.perf_counter() - start, peak >> 20, size]])
    with chromium() as browser:
        page = new_page(browser)
        page.goto((scratch / "report.html").as_uri())
        page.get_by_role("button", name="Images", exact=True).click()
        frames = page.locator(".virtual-grid:visible").evaluate(page_script("scrolling.js"))
    print_table(
        ["Frame while scrolling: median ms", "95th percentile", "Longest"],
        [np.percentile(frames, [50, 95, 100]).tolist()],
    )


PARTS = {part.__name__: part for part in (shortcuts, labels, correction, speed)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for part in args.parts or PARTS:
            PARTS[part](args.data, Path(scratch))


if __name__ == "__main__":
    main()
