import numpy as np


def refine(maps, threshold, evidence):
    w, h = evidence.photo.within(256).size
    up = [evidence.grid.upsample(m, w, h) for m in maps]
    return np.stack([np.full_like(up[0], threshold), *up])
