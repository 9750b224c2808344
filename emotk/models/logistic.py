"""Penalised multinomial logistic regression, for any model whose logits are linear in θ.

It minimises Σ_u w_u H(t_u, softmax(z_u)) + ½ Σ_i λ_i θ_i², whose gradient is Aᵀ(w (p - t)) + λθ,
where z = Aθ. Fusion and the text classifier each give their own A. The search stops when a step
lowers the loss by less than `tolerance` of it.
"""

from collections.abc import Callable

import numpy as np

from emotk.arrays import Floats


def fit(
    logits_of: Callable[[Floats], Floats],
    transposed: Callable[[Floats], Floats],
    targets: Floats,
    weights: Floats,
    penalties: Floats | float,
    start: Floats,
    *,
    lower_bounds: Floats | None = None,
    tolerance: float = 1e-12,
) -> Floats:
    """θ by L-BFGS, shaped as `start`. `logits_of` multiplies by A, and `transposed` by Aᵀ."""
    from scipy.optimize import Bounds, minimize
    from scipy.special import log_softmax

    def loss_and_gradient(flat: Floats) -> tuple[float, Floats]:
        theta = flat.reshape(start.shape)
        logs, decay = log_softmax(logits_of(theta), axis=1), penalties * theta
        cross_entropy = -np.einsum("u,uc,uc", weights, targets, logs)
        gradient = transposed(weights[:, None] * (np.exp(logs) - targets)) + decay
        return float(cross_entropy + np.vdot(decay, theta) / 2), gradient.ravel()

    found = minimize(
        loss_and_gradient,
        start.ravel(),
        jac=True,
        method="L-BFGS-B",
        bounds=None if lower_bounds is None else Bounds(lower_bounds),
        options={"ftol": tolerance, "gtol": 1e-8, "maxiter": 200, "maxcor": 6},
    ).x
    return found.reshape(start.shape)
