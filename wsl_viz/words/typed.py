"""Zero-shot models: a head from the text embeddings of its classes' names."""

import os
from collections.abc import Sequence

import torch

from wsl_viz.encoders.encoder import Encoder
from wsl_viz.encoders.guided import GuidedBackbone
from wsl_viz.encoders.hub import backbone_folder, canonical_name, is_on_disk
from wsl_viz.encoders.text import TOKENIZER, load_text
from wsl_viz.errors import WslVizError
from wsl_viz.models.config import FROM_WORDS
from wsl_viz.models.head import Head
from wsl_viz.models.model import Model
from wsl_viz.models.terms import Competition, NegativePrompts
from wsl_viz.pooling.settings import Pooling
from wsl_viz.progress import SILENT, Progress, ProgressBars
from wsl_viz.tasks import MultiLabel
from wsl_viz.words.phrases import Phrase, class_names, read_phrases

READER, GUIDE, SIZE = "google/siglip2-base-patch16-224", "facebook/dinov2-small", 448
CAUTION = "It has seen no labelled image and has not been scored, so its probabilities are uncalibrated."

# Chosen on VOC 2007 train.
POOLING = Pooling("2%", "20%", 0.25)
GAIN, OFFSET = 2.43, 7.46  # from log-odds against the background to a map that is positive where a thing is present
NEGATIVE_COST = 16.0  # puts a region that shows a "not" word among a map's lowest
CONTRAST = 4.0  # from the lead of a "not" word's map over its class's to log-odds
# Things that occur together, such as a horse and its rider, overlap by up to 0.25, and near-synonyms by 0.6 or more.
COMPETITION = Competition(overlap=torch.tensor([0.4, 0.6]), margin=torch.tensor([0.25]))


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

    The model is multi-label. Names whose maps cover the same regions compete, and the better one wins.

    Parameters
    ----------
    classes : str or list of str
        Names, as a list or with commas between. "not snow" counts snow against the class before it.
    encoder : Encoder, optional
        One with a SigLIP backbone and a `guide`. By default SigLIP 2, guided by DINOv2.
    download : bool, default=False
        Allow the backbone's download of 1.5 GB, if it is not on this machine yet.
    progress : Progress, optional
        Receives the download's progress. By default a terminal shows a bar.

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
        zero_shot_head(phrases, encoder, progress or (ProgressBars() if download else SILENT)),
        class_names(phrases),
        method=FROM_WORDS,
        data="nothing but words",
        training={"words": list(map(str, phrases))},
        cautions=(CAUTION,),
    )


def zero_shot_head(phrases: Sequence[Phrase], encoder: Encoder, progress: Progress = SILENT) -> Head:
    backbone = encoder.load(progress)
    if not isinstance(backbone, GuidedBackbone):
        raise WslVizError("Words need an encoder with a SigLIP backbone and a guide.")
    network = backbone.network  # refuses any other model before its text encoder is fetched
    pairs = [(label, thing) for label, phrase in enumerate(phrases) for thing in phrase.unlike]
    names = [*(phrase.thing for phrase in phrases), *(thing for _, thing in pairs)]
    embeddings = load_text(encoder.backbone, progress).embed(names, progress)
    weight, negative = (GAIN * network.log_odds(embeddings)).split([len(phrases), len(pairs)])
    head = Head(weight[:, None], torch.full((len(phrases), 1), OFFSET), POOLING, task=MultiLabel())
    if pairs:
        labels = torch.tensor([label for label, _ in pairs])
        cost = NEGATIVE_COST * (torch.arange(len(phrases))[:, None] == labels)
        contrast = CONTRAST * (negative - weight[labels])
        head = head.with_terms(NegativePrompts(negative, torch.full((len(pairs),), OFFSET), cost, contrast))
    return head.with_terms(COMPETITION) if len(phrases) > 1 else head
