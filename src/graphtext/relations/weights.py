"""How much each graph counts. With the text's calibrated logits t, a row's logits are

    t exp(Σ_g a_g) + Σ_g Σ_v w_gv view_gv

where g runs over the graphs that say anything of the row. A row of which none does keeps t.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .views import VIEWS, Views

# A graph is used if it raises the held-out log-likelihood by this much, which noise seldom does.
MIN_GAIN = 5.0
MIN_GAIN_IF_PLAUSIBLE = 1.0  # for a graph whose related rows plainly have similar texts
# The priors are normal. Each view is first scaled to a root mean square of 1.
TEXT_STD, VIEW_STD = 0.25, 1.0
# The priors' means are 0, except for plausible links. With few held-out rows, these carry them.
LINK_MEANS, LINK_STD = (0.5, 0.2, 0), 0.3


@dataclass(frozen=True)
class Weights:
    """G is the number of graphs, and C that of the classes."""

    used: np.ndarray  # [G]
    text: np.ndarray  # [G]: a
    views: np.ndarray  # [G, VIEWS]: w
    neutral: np.ndarray  # [C]: the logits toward which t shrinks; 0 if the classes are exclusive
    shift: (
        np.ndarray
    )  # [C]: added if any graph speaks, for other class proportions than the labels'

    def speaks(self, views: Views) -> np.ndarray:
        """Return whether any graph that is used says anything of each row."""
        return np.asarray((views.present & self.used).any(1))

    def combine(self, logits: np.ndarray, views: Views) -> np.ndarray:
        """Return the rows' logits, [rows, C], given the text's."""
        scale = np.exp(views.present @ self.text)[:, None]
        evidence = np.einsum("rgvc,gv->rc", views.values, self.views)
        shift = self.speaks(views)[:, None] * self.shift
        return self.neutral + scale * (logits - self.neutral) + evidence + shift

    def only_used(self) -> Self:
        used = self.used
        return replace(self, used=used[used], text=self.text[used], views=self.views[used])


@dataclass(frozen=True)
class HeldOut:
    """Labelled rows whose text scores and views were all computed without their labels."""

    logits: np.ndarray  # [rows, C]: the text's
    views: Views
    indicators: np.ndarray  # [rows, C]
    exclusive: bool
    neutral: np.ndarray  # [C]
    is_links: np.ndarray  # [graphs]: links may join rows that differ, so their w may be negative
    is_plausible: np.ndarray  # [graphs]

    def at(self, rows: np.ndarray) -> Self:
        parts = {"logits": self.logits[rows], "indicators": self.indicators[rows]}
        return replace(self, views=self.views.at(rows), **parts)

    def select(self) -> np.ndarray:
        """Return whether each graph, taken alone, adds enough to the text.

        It must also beat its own mean view. Even random links give every row about the same view,
        which could correct a bias of the text's toward some classes.
        """
        values, present = self.views.values.copy(), self.views.present
        values[:, :, VIEWS.index("neighbourhood")] = 0  # a row's own text is part of it
        seeing = replace(self, views=Views(values, present))
        means = values.sum(0) / present.sum(0).clip(min=1)[:, None, None]
        blind = replace(self, views=Views(present[..., None, None] * means, present))
        graphs = np.eye(len(self.is_links), dtype=bool)
        _, text_loss = self._fit(graphs[0] & False)
        gains = [min(text_loss, blind._fit(g)[1]) - seeing._fit(g)[1] for g in graphs]
        return np.array(gains) > np.where(self.is_plausible, MIN_GAIN_IF_PLAUSIBLE, MIN_GAIN)

    def fit(self, used: np.ndarray) -> Weights:
        """Return the most probable weights of the graphs that are `used`."""
        return self._fit(used)[0]

    def _fit(self, used: np.ndarray) -> tuple[Weights, float]:
        """Return the weights, and their negative log-posterior."""
        from scipy.optimize import minimize

        count, present = int(used.sum()), self.views.present[:, used].astype(float)
        values = self.views.values[:, used].astype(float)
        if self.exclusive:
            values -= values.mean(3, keepdims=True)
        spread = np.sqrt(np.square(values).mean(3).sum(0) / present.sum(0).clip(min=1)[:, None])
        is_expected = (self.is_links & self.is_plausible)[used, None]
        stds = np.where(is_expected, LINK_STD, VIEW_STD)
        unit = np.divide(stds, spread, np.zeros_like(spread), where=spread > 1e-6)
        prior = np.append(np.zeros(count), is_expected * LINK_MEANS / stds)
        features = (values * unit[..., None]).transpose(0, 3, 1, 2)  # [rows, C, graphs, VIEWS]
        features = features.reshape(self.logits.size, count * len(VIEWS))
        centred = self.logits - self.neutral

        def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            text = centred * np.exp(TEXT_STD * present @ parameters[:count])[:, None]
            evidence = (features @ parameters[count:]).reshape(text.shape)
            total, errors = self._cross_entropy(self.neutral + text + evidence)
            by_text = TEXT_STD * (errors * text).sum(1) @ present
            gradient = np.append(by_text, errors.ravel() @ features) + parameters - prior
            return total + np.square(parameters - prior).sum() / 2, gradient

        best = prior
        if count:
            is_free = [True] * count + self.is_links[used].repeat(len(VIEWS)).tolist()
            bounds = [(None if free else 0, None) for free in is_free]
            best = minimize(loss, best, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-7).x
        text, views = np.zeros(len(used)), np.zeros((len(used), len(VIEWS)))
        text[used], views[used] = TEXT_STD * best[:count], best[count:].reshape(unit.shape) * unit
        return Weights(used, text, views, self.neutral, 0 * self.neutral), loss(best)[0]

    def _cross_entropy(self, logits: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the negative log-likelihood of the labels, and its gradient."""
        if self.exclusive:
            logits = logits - logits.max(1, keepdims=True)
            totals = np.log(np.exp(logits).sum(1, keepdims=True))
        else:
            totals = np.logaddexp(0, logits)
        loss = totals.sum() - (self.indicators * logits).sum()
        return float(loss), np.exp(logits - totals) - self.indicators
