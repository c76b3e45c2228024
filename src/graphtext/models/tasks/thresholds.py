"""Multi-label calibration: a sigmoid and a threshold for each label, fitted on held-out rows.

Most labels have too few held-out examples for a fit of their own, so each label's parameters are
shrunk toward common ones. `scores`, `probabilities` and `truth` are [rows, labels].
"""

import numpy as np

from .set_metrics import f1_from_counts

# Normal priors on each label's correction to the logits of the common sigmoid.
SLOPE_STD, INTERCEPT_STD = 0.25, 0.5
PRIOR_EXAMPLES = 15  # with this many examples, a label's threshold is shrunk halfway
GRID = np.arange(1, 100) / 100  # the candidate thresholds
NEWTON_STEPS = 50
MIN_SLOPE = 1e-3  # so that a higher score always means a higher probability


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits))


def fit_temperature(scores: np.ndarray, truth: np.ndarray) -> float:
    """Return the temperature T that maximises the likelihood under sigmoid(score / T)."""
    return 1 / _fit_common_sigmoid(scores, truth, intercept_std=1e-6)[0]


def fit_sigmoids(scores: np.ndarray, truth: np.ndarray) -> tuple[tuple[float, float], np.ndarray]:
    """Fit Platt scaling. Return the common slope and intercept, and each label's: [2, labels]."""
    slope, intercept = _fit_common_sigmoid(scores, truth, intercept_std=10)
    logits = slope * scores.astype(np.float64) + intercept
    gains, shifts = fit_logistic(logits, _smoothed_targets(truth), SLOPE_STD, INTERCEPT_STD)
    return (slope, intercept), np.stack([gains * slope, gains * intercept + shifts])


def choose_thresholds(probabilities: np.ndarray, truth: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the common threshold with the best micro F1, and each label's, shrunk toward it.

    A label's own threshold maximises micro F1 + macro F1 while the other labels keep the common
    one. Maximising only its own F1 would predict a difficult label far too often.
    """
    hits = _counts_over(probabilities, truth)  # [grid, labels]
    support = truth.sum(axis=0)
    totals = _counts_over(probabilities, None) + support
    micro_f1 = f1_from_counts(hits.sum(1, keepdims=True), totals.sum(1, keepdims=True))
    common = float(_best_thresholds(micro_f1)[0])

    at_common = np.abs(GRID - common).argmin()
    other_hits = hits[at_common].sum() - hits[at_common]
    other_totals = totals[at_common].sum() - totals[at_common]
    micro_f1 = f1_from_counts(other_hits + hits, other_totals + totals)
    per_label = _best_thresholds(micro_f1 + f1_from_counts(hits, totals) / len(support))
    weight = support / (support + PRIOR_EXAMPLES)
    return common, weight * per_label + (1 - weight) * common


def _counts_over(probabilities: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    """Count the probabilities over each threshold, [grid, labels], only where `mask` is true."""
    labels = probabilities.shape[1]
    cells = (np.searchsorted(GRID, probabilities) * labels + np.arange(labels)).ravel()
    counted = cells if mask is None else cells[mask.ravel()]
    counts = np.bincount(counted, minlength=(len(GRID) + 1) * labels).reshape(-1, labels)
    return counts[::-1].cumsum(axis=0)[::-1][1:]


def _best_thresholds(f1: np.ndarray) -> np.ndarray:
    """Return the threshold with each column's best F1, or the mean of those that tie."""
    is_best = f1 == f1.max(axis=0)
    return GRID @ is_best / is_best.sum(axis=0)


def _smoothed_targets(truth: np.ndarray) -> np.ndarray:
    """Smooth the labels as Platt does, so that a few correct rows cannot justify certainty."""
    ones = int(truth.sum())
    return np.where(truth, (ones + 1) / (ones + 2), 1 / (truth.size - ones + 2))


def _fit_common_sigmoid(
    scores: np.ndarray, truth: np.ndarray, intercept_std: float
) -> tuple[float, float]:
    column = scores.astype(np.float64).reshape(-1, 1)
    slope, intercept = fit_logistic(
        column, _smoothed_targets(truth).reshape(-1, 1), 30, intercept_std
    )[:, 0]
    return float(slope), float(intercept)


def fit_logistic(
    x: np.ndarray, targets: np.ndarray, slope_std: float, intercept_std: float
) -> np.ndarray:
    """Fit sigmoid(a x + b) to every column at once, and return a and b: [2, columns].

    This is a damped Newton's method, with normal priors centred on a = 1 and b = 0.
    """
    mean = np.array([[1.0], [0.0]])
    precision = np.array([[slope_std], [intercept_std]]) ** -2.0

    def loss_of(parameters: np.ndarray) -> np.ndarray:
        logits = parameters[0] * x + parameters[1]
        cross_entropy = (np.logaddexp(0, logits) - targets * logits).sum(axis=0)
        return cross_entropy + (precision * (parameters - mean) ** 2).sum(axis=0) / 2

    parameters = np.repeat(mean, x.shape[1], axis=1)
    loss, step_size = loss_of(parameters), np.ones(x.shape[1])
    for _ in range(NEWTON_STEPS):
        p = sigmoid(parameters[0] * x + parameters[1])
        errors, weights = p - targets, p * (1 - p)
        # The gradient is (da, db), and the Hessian is [[aa, ab], [ab, bb]].
        da, db = np.stack([(errors * x).sum(0), errors.sum(0)]) + precision * (parameters - mean)
        aa, bb = np.stack([(weights * x * x).sum(0), weights.sum(0)]) + precision
        ab = (weights * x).sum(0)
        step = step_size * np.stack([bb * da - ab * db, aa * db - ab * da]) / (aa * bb - ab**2)
        if np.abs(step).max(initial=0) < 1e-4:
            break
        candidate = parameters - step
        candidate[0] = candidate[0].clip(min=MIN_SLOPE)
        candidate_loss = loss_of(candidate)
        improved = candidate_loss < loss
        parameters = np.where(improved, candidate, parameters)
        loss = np.where(improved, candidate_loss, loss)
        step_size = np.where(improved, np.minimum(2 * step_size, 1), step_size / 4)
    return parameters
