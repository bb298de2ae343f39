"""SigLIP's text encoder: class names in, embeddings in the joint image-text space out."""

import re
import threading
from collections.abc import Sequence
from pathlib import Path

import torch
from cachetools import LRUCache
from cachetools.func import lru_cache
from safetensors.torch import load_file
from torch import Tensor
from torch.nn.functional import normalize

from wsl_viz.encoders.download import download
from wsl_viz.encoders.fused import use_onednn
from wsl_viz.encoders.hub import backbone_folder, canonical_name
from wsl_viz.encoders.network import CONFIG, WEIGHTS
from wsl_viz.encoders.networks import building, check_config, read_json
from wsl_viz.encoders.transformer_networks import FIELDS
from wsl_viz.errors import WslVizError
from wsl_viz.progress import SILENT, Progress

TOKENIZER = "tokenizer.json"
PROMPT = "a photo of a {}."
TEXT_FIELDS = (*FIELDS, "vocab_size", "max_position_embeddings", "projection_size")
BATCH, REMEMBERED = 8, 4096

# Everyday things and backgrounds that a typed name is scored against. Stored models depend on this list and on its
# shipped embeddings, which are kept under the digest of the weights that made them, so neither may change.
SHIPPED = Path(__file__).with_name("background_prompts.safetensors")
BACKGROUND_PROMPTS = tuple(re.split(", |\n", SHIPPED.with_suffix(".txt").read_text(encoding="utf-8").strip()))


class TextEncoder:
    """Shared between threads. Its weights stay memory-mapped, so the large token table takes little memory."""

    def __init__(self, folder: Path) -> None:
        with building(folder, "text model"):
            from tokenizers import Tokenizer
            from transformers import SiglipTextConfig, SiglipTextModel

            stated, weights = read_json(folder / CONFIG)["text_config"], load_file(folder / WEIGHTS)
            config = SiglipTextConfig(**{key: stated[key] for key in TEXT_FIELDS if key in stated})
            with torch.device("meta"):
                self.body = SiglipTextModel(config).eval()
            state = {key: weights[f"text_model.{key.removeprefix('text_model.')}"] for key in self.body.state_dict()}
            self.body.load_state_dict({key: one.float() for key, one in state.items()}, assign=True)
            use_onednn(self.body)
            self.tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        # SigLIP was trained on padded text with no attention mask, and pools from the last position.
        self.places = torch.arange(config.max_position_embeddings)[None]
        self.tokenizer.enable_padding(length=config.max_position_embeddings)
        self._known: LRUCache[str, Tensor] = LRUCache(REMEMBERED)
        self._using = threading.Lock()

    def embed(self, names: Sequence[str], progress: Progress = SILENT) -> Tensor:
        """[names, D], of unit length."""
        prompts = [PROMPT.format(name.lower().replace("_", " ")) for name in names]
        with self._using:
            found = {prompt: self._known[prompt] for prompt in prompts if prompt in self._known}
            fresh = [(prompt, name) for prompt, name in zip(prompts, names, strict=True) if prompt not in found]
            for start in range(0, len(fresh), BATCH):
                batch = dict(fresh[start : start + BATCH])
                found |= zip(batch, self._run(batch), strict=True)
                progress.step("Reading words", min(start + BATCH, len(fresh)), len(fresh))
            self._known.update(found)
        return torch.stack([found[prompt] for prompt in prompts])

    def _run(self, names_by_prompt: dict[str, str]) -> Tensor:
        tokens = [self.tokenizer.encode(prompt).ids for prompt in names_by_prompt]
        for ids, name in zip(tokens, names_by_prompt.values(), strict=True):
            if len(ids) > self.places.numel():
                raise WslVizError(f"{name!r} is longer than the model can read: use fewer words.")
        with torch.no_grad():
            return normalize(self.body(input_ids=torch.tensor(tokens), position_ids=self.places).pooler_output, dim=1)


def load_text(name: str, progress: Progress = SILENT) -> TextEncoder:
    """A backbone's text encoder, loaded once per process."""
    folder = backbone_folder(name, progress)
    if not (folder / TOKENIZER).is_file():
        if Path(canonical_name(name)).is_absolute() or folder.parent.name != "snapshots":
            raise WslVizError(f"{folder}: words need the model's {TOKENIZER} in this folder too.")
        download(canonical_name(name), folder.name, progress, check_config, TOKENIZER)
    return _shared(folder)


_shared = lru_cache(maxsize=2)(TextEncoder)


@lru_cache(maxsize=2)
def background_embeddings(backbone: str, weights_digest: str) -> Tensor:
    """[len(BACKGROUND_PROMPTS), D]. The default backbone's are shipped, so a stored model loads no text encoder."""
    shipped = load_file(SHIPPED)
    return (
        shipped[weights_digest].float() if weights_digest in shipped else load_text(backbone).embed(BACKGROUND_PROMPTS)
    )
