"""The released training loop, which took a weight for each class."""

from typing import Any

import numpy as np

from graphtext.models.contexting.loop import TrainingLoop


class Descent(TrainingLoop):
    def __init__(
        self,
        network: Any,
        batch_of: Any,
        schedule: Any,
        targets: Any,
        class_weights: np.ndarray,
        eta: float,
        accelerator: Any,
    ) -> None:
        weights = np.asarray(class_weights)[targets.y]
        super().__init__(network, batch_of, schedule, targets, weights, eta, accelerator)
