"""Work that leaves this process's device for another process's."""

import io
import pickle
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import numpy as np
import torch
from ray.cloudpickle import CloudPickler

from .devices import CPU, resolve_device

_target: ContextVar[torch.device] = ContextVar("target")


class PortableWork:
    """Calls `work` with its devices, tensors and weights on the device called `name`.

    The name is resolved by the process that calls it. What stays on the host must be NumPy's.
    """

    def __init__(self, work: Callable[[Any], Any], name: str) -> None:
        buffers: list[pickle.PickleBuffer] = []
        _Pickler(stream := io.BytesIO(), 5, buffer_callback=buffers.append).dump(work)
        self._name, self._pickled = name, stream.getvalue()
        self._arrays = [np.frombuffer(b.raw(), np.uint8) for b in buffers]  # Ray shares arrays

    def __call__(self, shard: Any) -> Any:
        _target.set(resolve_device(self._name))
        return pickle.loads(self._pickled, buffers=self._arrays)(shard)


class _Pickler(CloudPickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, torch.device):
            return _device, ()
        if isinstance(value, torch.Tensor):
            is_weight = isinstance(value, torch.nn.Parameter)
            return _tensor, (value.detach().to(CPU).numpy(), is_weight, value.requires_grad)
        if isinstance(value, torch.nn.RNNBase):
            return (*value.__reduce_ex__(5)[:3], None, None, _restore_rnn)
        return super().reducer_override(value)


def _device() -> torch.device:
    return _target.get()


def _tensor(values: np.ndarray, is_weight: bool, requires_grad: bool) -> torch.Tensor:
    tensor = torch.tensor(values).to(_device())
    return torch.nn.Parameter(tensor, requires_grad) if is_weight else tensor


def _restore_rnn(rnn: torch.nn.RNNBase, state: dict[str, Any]) -> None:
    rnn.__setstate__(state)
    rnn.flatten_parameters()  # or cuDNN would gather them at each call
