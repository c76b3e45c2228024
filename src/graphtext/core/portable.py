"""Sending a function that holds tensors to another process, which may have a different device."""

import io
import pickle
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import cloudpickle
import numpy as np
import torch

from .devices import CPU, resolve_device
from .memory import falls_back_to_cpu

_target: ContextVar[torch.device] = ContextVar("target")


class PortableWork:
    """Wraps `work` so that its tensors, weights and devices move to the device `name` when called.

    The calling process resolves `name`. Data that must stay in main memory has to be NumPy arrays.
    """

    def __init__(self, work: Callable[[Any], Any], name: str) -> None:
        buffers: list[pickle.PickleBuffer] = []
        stream = io.BytesIO()
        _Pickler(stream, protocol=5, buffer_callback=buffers.append).dump(work)
        self._name, self._pickled = name, stream.getvalue()
        # Ray passes NumPy arrays through shared memory, without copying them.
        self._arrays = [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]

    def __call__(self, shard: Any) -> Any:
        return self._run(shard, self._name)

    @falls_back_to_cpu
    def _run(self, shard: Any, device: str) -> Any:
        _target.set(resolve_device(device))
        return pickle.loads(self._pickled, buffers=self._arrays)(shard)


class _Pickler(cloudpickle.Pickler):
    """Stores tensors as NumPy arrays. Unpickling moves tensors and devices to the target device."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, torch.device):
            return _device, ()
        if isinstance(value, torch.Tensor):
            is_weight = isinstance(value, torch.nn.Parameter)
            return _tensor, (value.detach().to(CPU).numpy(), is_weight, value.requires_grad)
        if isinstance(value, torch.nn.RNNBase):
            # The usual reduce tuple. Its sixth item replaces `__setstate__`.
            return (*value.__reduce_ex__(5)[:3], None, None, _restore_rnn)
        return super().reducer_override(value)


def _device() -> torch.device:
    return _target.get()


def _tensor(values: np.ndarray, is_weight: bool, requires_grad: bool) -> torch.Tensor:
    tensor = torch.tensor(values).to(_device())
    return torch.nn.Parameter(tensor, requires_grad) if is_weight else tensor


def _restore_rnn(rnn: torch.nn.RNNBase, state: dict[str, Any]) -> None:
    rnn.__setstate__(state)
    rnn.flatten_parameters()  # otherwise cuDNN copies the weights into one block at each call
