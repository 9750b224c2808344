"""Score fusion and calibration. Scores are shaped (utterances, streams, classes).

Each stream's mean over the classes is subtracted first. That mean says only how well the speech
matches the models, which differs between training data and new speech.
"""

from dataclasses import dataclass

import numpy as np

from emotk.arrays import Floats, Integers
from emotk.errors import EmotkError
from emotk.models import logistic
from emotk.models.held_out import balanced_weights
from emotk.models.linear import apply, softmax
from emotk.settings import Settings, setting

_PRIOR_PRECISION = 0.1
_MIN_CLASS_SIZE = 3
_FALLBACK_GAIN = 0.01


@dataclass(frozen=True)
class FusionSettings(Settings):
    method: str = setting(
        "logistic",
        "logistic: logistic regression, which gives calibrated probabilities; train it on held-out "
        "scores. regression: Neiberg's least squares onto class indicators.",
        choices=["logistic", "regression"],
    )
    priors: str = setting(
        "equal",
        "Class priors in training. equal: favours unweighted average recall. training: the class "
        "shares of the training data, which favour accuracy.",
        choices=["equal", "training"],
    )
    intercept: bool = setting(
        True,
        "Fit an intercept for each class. Fitted on in-sample scores, it is biased against "
        "rare classes.",
    )
    class_priors: str = setting(
        "",
        "Give probabilities for these shares of the classes: equal, or A=P,B=Q. With --train they "
        "become the model's default.",
        implied="",
    )
    calm_class: str = setting(
        "",
        "The class of most speech in a conversation, such as neutral. predict then scores each "
        "talker against their own baseline, and flags talkers in its summary.",
        implied="",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.method != "logistic" and (self.class_priors or self.calm_class):
            raise EmotkError("--class-priors and --calm-class need --method logistic.")


def _centred(scores: Floats) -> Floats:
    return (scores - scores.mean(axis=2, keepdims=True)).reshape(len(scores), -1)


def _regression(scores: Floats, truth: Integers, weights: Floats, intercept: bool) -> Floats:
    """Least squares onto class indicators (Neiberg et al. 2006, section 4.1)."""
    count = scores.shape[2]
    inputs, targets = _centred(scores), np.eye(count)[truth]
    priors = weights @ targets
    centre = weights @ inputs if intercept else np.zeros(inputs.shape[1])
    spread = np.sqrt(weights @ (inputs - centre) ** 2)
    spread = np.where(spread > 1e-6 * np.abs(centre), spread, np.inf)
    root = np.sqrt(weights)[:, None]
    # Centred scores sum to 0, so each stream has a null direction, which rcond=1e-5 discards.
    slopes = np.linalg.lstsq(root * (inputs - centre) / spread, root * (targets - priors), 1e-5)[0]
    slopes /= spread[:, None]
    return np.vstack([slopes, priors - centre @ slopes])


def _logistic(scores: Floats, truth: Integers, weights: Floats, intercept: bool) -> Floats:
    """Multinomial logistic regression: logit_c = Σ_s gain_s × score_sc + offset_c.

    Gains are not negative: a stream that seems worse than chance has had too little data, and
    inverting it would be wrong on new data. If all gains are 0, all get one small gain instead.
    """
    size, streams, count = scores.shape
    differences = _centred(scores).reshape(scores.shape)
    spread = np.sqrt(np.einsum("u,usc->s", weights, differences**2) / count) + 1e-30
    differences /= spread[:, None]
    # Platt's soft targets keep the weights finite where the training scores are never wrong.
    smoothing = 1 / (size + 2)
    targets = np.eye(count)[truth] * (1 - smoothing) + smoothing / count
    constants = np.eye(count) if intercept else np.empty((0, count))
    repeated = np.broadcast_to(constants, (size, *constants.shape))
    # A class of one or two utterances is down-weighted, as they would otherwise dominate the fit.
    weights = weights * np.minimum(1, np.bincount(truth)[truth] / _MIN_CLASS_SIZE)
    inputs = np.concatenate([differences, repeated], axis=1)
    found = logistic.fit(
        lambda theta: theta @ inputs,
        lambda errors: np.einsum("upc,uc->p", inputs, errors),
        targets,
        weights,
        _PRIOR_PRECISION / size,
        np.zeros(inputs.shape[1]),
        lower_bounds=np.where(np.arange(inputs.shape[1]) < streams, 0, -np.inf),
    )
    gains, offsets = found[:streams], found[streams:] @ constants
    if not gains.any():
        gains, offsets = np.full(streams, _FALLBACK_GAIN), np.zeros(count)
    return np.vstack([np.kron((gains / spread)[:, None], np.eye(count)), offsets])


def class_weights(
    truth: Integers, settings: FusionSettings, balanced: Floats | None = None
) -> Floats:
    """The utterances' weights. They sum to 1, and each class's sum is its prior."""
    if settings.priors == "training":
        return np.full(len(truth), 1 / len(truth))
    return balanced_weights(truth) if balanced is None else balanced


def fit(
    scores: Floats, truth: Integers, settings: FusionSettings, balanced: Floats | None = None
) -> Floats:
    """The matrix, shaped (streams × classes + 1, classes), that [scores, 1] is multiplied by.

    `balanced` may give the weights for equal priors, if a class's utterances do not weigh alike.
    """
    method = _logistic if settings.method == "logistic" else _regression
    return method(scores, truth, class_weights(truth, settings, balanced), settings.intercept)


def fit_ratings(predictions: Floats, ratings: Floats, weights: Floats) -> Floats:
    """The fusion matrix for regression. `ratings` is (utterances, targets), NaN where missing.

    Each target mixes the streams by non-negative least squares, rescaled to the ratings' variance.
    """
    from scipy.optimize import nnls

    _, streams, count = predictions.shape
    matrix = np.zeros((streams * count + 1, count))
    for target in range(count):
        rated = ~np.isnan(ratings[:, target])
        own = weights[rated] / weights[rated].sum()
        columns = np.column_stack([predictions[rated, :, target], ratings[rated, target]])
        means = own @ columns
        centred = (columns - means) * np.sqrt(own)[:, None]
        gains = nnls(centred[:, :-1], centred[:, -1])[0]
        gains = gains if gains.any() else np.ones(streams)
        gains *= np.linalg.norm(centred[:, -1]) / (np.linalg.norm(centred[:, :-1] @ gains) + 1e-30)
        matrix[target:-1:count, target] = gains
        matrix[-1, target] = means[-1] - means[:-1] @ gains
    return matrix


def combine_ratings(matrix: Floats, predictions: Floats) -> Floats:
    return apply(matrix, predictions.reshape(len(predictions), -1))


def combine(matrix: Floats, scores: Floats, method: str, odds: Floats | float = 1.0) -> Floats:
    """Fused scores, (utterances, classes). `odds` is each class's new prior / training prior."""
    fused = apply(matrix, _centred(scores))
    return softmax(fused + np.log(odds)) if method == "logistic" else fused
