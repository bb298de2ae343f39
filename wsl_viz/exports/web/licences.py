"""The terms of everything in a site, as one text."""

from collections.abc import Iterator, Mapping
from importlib.resources import files
from pathlib import Path

from wsl_viz.encoders.hub import KNOWN_BACKBONES, backbone_folder, canonical_name
from wsl_viz.encoders.network import CONFIG
from wsl_viz.encoders.networks import read_json
from wsl_viz.exports.web.runtime import PACKAGE, VERSION
from wsl_viz.models.card import model_card
from wsl_viz.models.catalog import SHIPPED
from wsl_viz.models.config import ModelConfig
from wsl_viz.models.model import Model
from wsl_viz.progress import Progress
from wsl_viz.storage import APP_ROOT

APACHE = "apache-2.0"
# As their pages on the hub state. A timm model's config.json may state its own.
_LICENCES = {name: APACHE for short, name in KNOWN_BACKBONES.items() if short != "vgg16"} | {
    KNOWN_BACKBONES["vgg16"]: "bsd-3-clause"
}


def licence_text(model: Model, credits: Mapping[str, str], progress: Progress) -> str:
    """`credits` has the author and the terms of each bundled photo in the site."""
    own, runtime = _text(APP_ROOT / "LICENSE"), files("onnxruntime")
    is_shipped = model.folder is not None and model.folder.parent == SHIPPED
    terms = _stated(model.folder) or (own if is_shipped else "Its author has stated no licence for the trained head.")
    sections = {
        f"The model {model.name}": f"{_public_card(model.config)}{terms}",
        **dict(_backbones(model, progress)),
        # The npm package has no copy of these, and Python's is the same project under the same terms.
        f"{PACKAGE} {VERSION}": "\n".join(_text(runtime / name) for name in ("LICENSE", "ThirdPartyNotices.txt")),  # type: ignore[arg-type]
        "The viewer, wsl-viz": own,
        "The example photos": "\n".join(f"{name}: {credit}" for name, credit in credits.items()),
    }
    parts = (f"{'=' * 79}\n{title}\n{'=' * 79}\n\n{text}" for title, text in sections.items() if text)
    return "\ufeff" + "\n\n".join(parts)  # a plain server names no encoding, so a browser needs the byte order mark


def _public_card(config: ModelConfig) -> str:
    """Without the rows that can name training files or groups, such as a patient's."""
    hidden = ("Training raised cautions, which only the model's own card lists.",) * bool(config.cautions)
    corrected = ("It was refitted after an audit.",) * bool(config.corrections)
    public = config.model_copy(update={"groups": "", "cautions": hidden, "corrections": corrected})
    return model_card(public).rpartition("`config.json`")[0]


def _backbones(model: Model, progress: Progress) -> Iterator[tuple[str, str]]:
    encoder = model.encoders[0]
    for name in filter(None, (encoder.backbone, encoder.guide)):
        folder, name = backbone_folder(name), canonical_name(name)
        title = Path(name).name if Path(name).is_absolute() else name  # a path is not for publishing
        licence = _LICENCES.get(name) or read_json(folder / CONFIG).get("pretrained_cfg", {}).get("license")
        text = _stated(folder) or (_text(Path(__file__).with_name("Apache-2.0.txt")) if licence == APACHE else "")
        if not (licence or text or _stated(model.folder)):
            progress.warn(
                f"The licence of the backbone {title} is not known. Check that you may publish its weights, and put "
                "the terms in a file LICENSE in the model's folder."
            )
        converted = "Its weights were converted to ONNX, and may be rounded to 16 bits."
        yield f"The backbone {title}", f"Licence: {licence or 'as stated here, if at all'}. {converted}\n\n{text}"


def _stated(folder: Path | None) -> str:
    stated = [file for name in ("LICEN[CS]E*", "NOTICE*") for file in sorted(folder.glob(name))] if folder else []
    return "\n".join(_text(file) for file in stated if file.is_file())


def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8", errors="replace")
