from tests.training.tiny import multi

__all__ = ["multi"]
