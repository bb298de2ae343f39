"""Small smooth problems, solved by SciPy's L-BFGS. Importing PyTorch's optimisers alone would take longer."""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from scipy.optimize import minimize
from threadpoolctl import ThreadpoolController
from torch import Tensor

_thread_pools = cache(ThreadpoolController)


def minimise(objective: Callable[[Tensor], Tensor], start: Tensor, steps: int) -> tuple[Tensor, float]:
    """The lowest point found from `start` within `steps` iterations, and its value."""

    def value_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        point = torch.tensor(flat, dtype=start.dtype).view_as(start).requires_grad_()
        with torch.enable_grad():
            value = objective(point)
        return value.item(), torch.autograd.grad(value, point)[0].double().numpy().ravel()

    # SciPy's idle threads would spin on the cores that PyTorch's are using.
    with _thread_pools().limit(limits=1, user_api="blas"):
        options = {"maxiter": steps, "maxcor": 8, "ftol": 1000 * torch.finfo(start.dtype).eps}
        found = minimize(
            value_and_gradient, start.double().numpy().ravel(), jac=True, method="L-BFGS-B", options=options
        )
    return torch.tensor(found.x, dtype=start.dtype).view_as(start), float(found.fun)
