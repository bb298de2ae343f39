"""One experiment, from a folder of data to its results."""

from dataclasses import asdict
from pathlib import Path

from wsl_viz.data.files import absolute, storable
from wsl_viz.errors import WslVizError
from wsl_viz.progress import SILENT, Progress
from wsl_viz.reproduce.data_search import mil_files, scene_folder, voc_folder
from wsl_viz.reproduce.experiments import MAX_SEEDS, MIL, SEEDS, VOC, Experiment, Options
from wsl_viz.reproduce.fits import Fitter
from wsl_viz.reproduce.results import Results


def reproduce(
    experiment: Experiment,
    data: Path,
    options: Options,
    seeds: int = SEEDS,
    refit: bool = False,
    out: Path | None = None,
    progress: Progress = SILENT,
) -> Results:
    """`out` is where the caller will save the results. It is only checked here, before the long work."""
    if not 1 <= seeds <= MAX_SEEDS:
        raise WslVizError(f"Choose from 1 to {MAX_SEEDS} seeds, not {seeds}.")
    for name, value in asdict(options).items():
        if value is not None and name not in experiment.data.options:
            raise WslVizError(
                f"Table {experiment.table} does not use this option (--{name.replace('methods', 'method')})."
            )
    if not (data := absolute(data)).exists():
        raise WslVizError(f"{data}: no such file or folder. {experiment.needs}")
    if out and not next(one for one in (absolute(out), *absolute(out).parents) if one.exists()).is_dir():
        raise WslVizError(f"{out}: this cannot be a folder, as a file is in the way; choose another (--out).")
    fitter, absent = Fitter(seeds, progress, refit), WslVizError(f"{data}: the data is not there. {experiment.needs}")
    if experiment.data is MIL:
        if not (files := mil_files(data)):
            raise absent
        from wsl_viz.reproduce import mil

        return Results.of(experiment, mil.measure(experiment, files, options, fitter), ", ".join(files), seeds)

    if not (folder := (voc_folder if experiment.data is VOC else scene_folder)(data)):
        raise absent
    if out and absolute(out).resolve().is_relative_to(folder.resolve()):
        raise WslVizError(
            f"{out}: the results would be taken for data in {folder}; choose a folder outside it (--out)."
        )
    from wsl_viz.reproduce import scenes, voc  # only these two need PyTorch

    measured = (voc if experiment.data is VOC else scenes).measure(experiment, folder, options, fitter)
    return Results.of(experiment, measured, storable(folder.name), seeds)
