"""Embed the background prompts with SigLIP 2: python -m tools.build_background_prompts"""

from safetensors.torch import save_file

from wsl_viz.encoders.hub import PINS
from wsl_viz.encoders.text import BACKGROUND_PROMPTS, SHIPPED, load_text
from wsl_viz.progress import ProgressBars
from wsl_viz.words.typed import READER

if __name__ == "__main__":
    progress = ProgressBars()
    save_file({PINS[READER].digest: load_text(READER, progress).embed(BACKGROUND_PROMPTS, progress).half()}, SHIPPED)
