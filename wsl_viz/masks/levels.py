"""The levels of refinement that a mask can have."""

from wsl_viz.errors import WslVizError

LEVELS = {"argmax": "Arg-max", "crf": "CRF", "refined": "Refined"}  # those that need no other model
DEFAULT_LEVEL = "refined"
SAM = "sam"
ALL_LEVELS = LEVELS | {SAM: "SAM"}
SAM_MEGABYTES = 149
SAM_NOTE = (
    "SAM, a model that was trained on masks, sharpens the edges and separates touching objects. It is much slower, "
    f"and is downloaded the first time ({SAM_MEGABYTES} MB)."
)


def check_level(level: str) -> None:
    if level not in ALL_LEVELS:
        raise WslVizError(f"There is no mask level {level!r}; choose from {', '.join(ALL_LEVELS)}.")
