"""A pretend GPU: it computes on the CPU, but is as strict as CUDA about each tensor's device.

`AWAY` is the device, and `is_away` says whether a tensor is on it.
"""

import sys

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

AWAY = torch.device("cpu", 1)
# These calls make the host wait for a real GPU: they read a value, or a size that depends on one.
READS = {"item", "tolist", "__bool__", "__float__", "__int__", "__index__", "__format__"}
SIZED_BY_CONTENT = {"nonzero", "unique", "masked_select", "coalesce", "bincount"}
# These calls accept tensors on two devices.
MAY_MIX = {"to", "copy_", "data", "_has_compatible_shallow_copy_type"}


def _storage(tensor):
    with torch._C.DisableTorchFunction():
        return (tensor.values() if tensor.layout == torch.sparse_csr else tensor).untyped_storage()


def is_away(tensor):
    return getattr(_storage(tensor), "away", False)


def _tensors(value):
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


class PretendDevice(TorchFunctionMode):
    """Refuses to mix tensors of the host and of AWAY. `reads` lists the calls that would wait."""

    def __init__(self):
        super().__init__()
        self.reads = []

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        name = func.__self__.__name__ if func.__name__ in ("__get__", "__set__") else func.__name__
        given = _tensors((args, kwargs))
        away = any(map(is_away, given))
        if away:
            if name in ("device", "is_cpu"):
                return AWAY if name == "device" else False
            self._check(name, args, given)

        result_is_away = away and (name != "copy_" or is_away(args[0]))
        named = (a for a in (*args, *kwargs.values()) if isinstance(a, torch.device | str))
        places = [torch.device(a) for a in named if str(a).startswith("cpu")]
        # torch's own helpers ask C++ for a tensor's device, which this mode cannot intercept.
        inside_torch = sys._getframe(1).f_globals["__name__"].startswith("torch.nn.utils")
        if (places or name == "cpu") and not inside_torch:
            result_is_away = AWAY in places
        if away and not result_is_away:
            self.reads.append(name)
        result = func(*args, **kwargs)
        if name in ("to", "cpu") and result_is_away != away:
            result = result.clone()
        if result_is_away:
            for tensor in _tensors(result):
                _storage(tensor).away = True
        return result

    def _check(self, name, args, given):
        if name in ("numpy", "__array__"):
            raise RuntimeError("A tensor must be copied to the host before NumPy reads it.")
        indexing = name in ("__getitem__", "__setitem__")
        masked = indexing and any(index.dtype == torch.bool for index in _tensors(args[1]))
        if name in READS or name in SIZED_BY_CONTENT or masked:
            self.reads.append(name)
        operands = _tensors((args[0], args[2:])) if indexing else given
        if name not in MAY_MIX and any(t.dim() and not is_away(t) for t in operands):
            raise RuntimeError(f"{name} got tensors on two devices.")
