from tests.training.tiny import multi, single

__all__ = ["multi", "single"]
