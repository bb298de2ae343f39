"""Everyday things and backgrounds that any typed name must stand out from.

Stored models were made against this very list and its shipped embeddings, so neither may change.
"""

import re
from functools import lru_cache
from pathlib import Path

from safetensors.torch import load_file
from torch import Tensor

from wsl_viz.encoders.text import load_text

NAMES = tuple(re.split(", |\n", Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").strip()))
SHIPPED = Path(__file__).with_suffix(".safetensors")  # under the digest of the weights that made them


@lru_cache(maxsize=2)
def rival_embeddings(backbone: str, weights_digest: str) -> Tensor:
    """[len(NAMES), D]. For the usual backbone they are shipped, so a stored model never loads a text side."""
    shipped = load_file(SHIPPED)
    return shipped[weights_digest].float() if weights_digest in shipped else load_text(backbone).embed(NAMES)
