"""The levels of refinement that a mask can have."""

LEVELS = {"argmax": "Arg-max", "crf": "CRF", "refined": "Refined"}
DEFAULT_LEVEL = "refined"
