"""A SigLIP of one layer with random weights, whose tokenizer knows a few words and spells the rest."""

from tests.training.tiny import BACKBONE, FORMATS
from wsl_viz import Encoder

SAVED = FORMATS / "model-2-words"
SIGLIP = SAVED / "backbone"
NOT_DOWNLOADED = "nobody/siglip"
ENCODER = Encoder(str(SIGLIP), 64, keep_aspect=False, guide=str(BACKBONE))
