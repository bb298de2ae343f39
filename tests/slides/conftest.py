from tests.slides.synthetic import colour_model
from tests.training.tiny import multi

__all__ = ["colour_model", "multi"]
