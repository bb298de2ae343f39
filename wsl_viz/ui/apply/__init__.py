"""The Apply page: a model run over a folder of images."""
