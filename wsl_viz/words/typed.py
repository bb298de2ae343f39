"""A model whose head is written from the names of its classes."""

import os
from collections.abc import Sequence
from dataclasses import replace

import torch

from wsl_viz.encoders.encoder import Encoder
from wsl_viz.encoders.guided import GuidedBackbone
from wsl_viz.encoders.hub import backbone_folder, canonical_name, is_on_disk
from wsl_viz.encoders.text import TOKENIZER, load_text
from wsl_viz.errors import WslVizError
from wsl_viz.models.config import FROM_WORDS
from wsl_viz.models.head import Head
from wsl_viz.models.model import Model
from wsl_viz.models.objections import Objections
from wsl_viz.pooling.settings import Pooling
from wsl_viz.progress import SILENT, Progress, ProgressBars
from wsl_viz.words.phrases import Phrase, class_names, read_phrases

READER, GUIDE, SIZE = "google/siglip2-base-patch16-224", "facebook/dinov2-small", 448
CAUTION = "It has seen no labelled image and has not been scored, so its probabilities are rough."

# Chosen on VOC 2007 train.
POOLING = Pooling("2%", "20%", 0.25)
GAIN, OFFSET = 2.43, 7.46  # from log-odds against the rivals to a map whose zero parts present from absent
OBJECTION = 16.0  # puts a region that shows a "not" word among a map's lowest


def words_encoder(device: str | None = None, fast: bool = False) -> Encoder:
    reader = canonical_name(os.environ.get("WSL_VIZ_WORDS") or READER)
    return Encoder(reader, SIZE, keep_aspect=False, guide=GUIDE, device=device, fast=fast)


def download_notice(encoder: Encoder) -> str:
    """What the user must agree to before `encoder` can be used, or nothing."""
    name = canonical_name(encoder.backbone)
    if os.path.isabs(name) or is_on_disk(name):  # noqa: PTH117
        return ""
    return f"Classes from words need {name}, a download{' of 1.5 GB' * (name == READER)}."


def is_ready(encoder: Encoder) -> bool:
    """Whether words need no download at all."""
    here = all(is_on_disk(name) for name in (encoder.backbone, encoder.guide) if name)
    return here and (backbone_folder(encoder.backbone) / TOKENIZER).is_file()


def phrases_of(model: Model) -> list[Phrase]:
    """One for each class, if the model is just as its words made it."""
    typed = model.config.method == FROM_WORDS and not model.config.corrections
    return read_phrases(model.config.training["words"]) if typed else []


def from_words(
    classes: str | Sequence[str],
    encoder: Encoder | None = None,
    *,
    download: bool = False,
    progress: Progress | None = None,
) -> Model:
    """Make a model of any classes, from their names alone.

    Each class is a yes or no of its own, whatever others are named with it.

    Parameters
    ----------
    classes : str or list of str
        Names, as a list or with commas between. "not snow" counts snow against the class before it.
    encoder : Encoder, optional
        One with a SigLIP backbone and a `guide`. By default SigLIP 2, guided by DINOv2.
    download : bool, default=False
        Allow the backbone's download of 1.5 GB, if it is not on this machine yet.
    progress : Progress, optional
        Is told of the download. By default a terminal shows a bar.

    Returns
    -------
    Model
        In memory: give it to `explain`, or store it with `save_model`.
    """
    phrases, encoder = read_phrases(classes), encoder or words_encoder()
    if not download and (notice := download_notice(encoder)):
        raise WslVizError(f"{notice} Allow it with download=True.")
    return Model.of(
        encoder,
        worded_head(phrases, encoder, progress or (ProgressBars() if download else SILENT)),
        class_names(phrases),
        method=FROM_WORDS,
        data="nothing but words",
        training={"words": list(map(str, phrases))},
        cautions=(CAUTION,),
    )


def worded_head(phrases: Sequence[Phrase], encoder: Encoder, progress: Progress = SILENT) -> Head:
    backbone = encoder.load(progress)
    if not isinstance(backbone, GuidedBackbone):
        raise WslVizError("Words need an encoder with a SigLIP backbone and a guide.")
    unlike = list(dict.fromkeys(thing for phrase in phrases for thing in phrase.unlike))
    network, names = backbone.network, [*(phrase.thing for phrase in phrases), *unlike]
    weight = GAIN * network.log_odds(load_text(encoder.backbone, progress).embed(names, progress))
    weights = weight.split([len(phrases), len(unlike)])
    head = Head(weights[0][:, None], torch.full((len(phrases), 1), OFFSET), POOLING, multi_label=True)
    if not unlike:
        return head
    cost = OBJECTION * torch.tensor([[thing in phrase.unlike for thing in unlike] for phrase in phrases])
    return replace(head, objections=Objections(weights[1], torch.full((len(unlike),), OFFSET), cost))
