"""An accelerator that computes on the CPU, and refuses what CUDA or Apple's MPS would.

Its tensors are plain tensors on torch's spare backend, whose storage is lent by a CPU storage.
This is a pytest plugin: `-p simulated` makes it the accelerator of the whole process, for good.
"""

from functools import partial
from numbers import Number
from pathlib import Path

import torch
import torchgen
import yaml
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

NAME = "simulated"
aten = torch.ops.aten
_ON_CPU = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)
_TAKE_CPU_INDICES = "aten::index", "aten::_index_put_impl_"
_kernels = torch.library.Library("aten", "IMPL")
_generator = torch.Generator()
_CONVOLUTIONS = aten.convolution, aten.convolution_backward
_PRODUCTS = "aten::mm", "aten::addmm", "aten::bmm", "aten::mv", "aten::addmv", "aten::dot"


def _host(tensor):
    """The CPU tensor that shares a simulated one's memory."""
    if tensor.device.type != NAME:
        return tensor
    geometry = tensor.storage_offset(), tensor.shape, tensor.stride()
    with torch.inference_mode(False):
        return torch.empty(0, dtype=tensor.dtype).set_(tensor.untyped_storage().host, *geometry)


def _lent(host):
    place = torch.device(NAME, 0)
    storage = torch._C._construct_storage_from_data_pointer(host.data_ptr(), place, host.nbytes())
    storage.host = host
    return storage


def _refuse_float64(tensor):
    if tensor.dtype in (torch.float64, torch.complex128):
        raise TypeError("Apple's MPS has no float64.")


def _placed(host, into=None):
    """The inverse of `_host`."""
    _refuse_float64(host)
    tensor = torch._C._acc.create_empty_tensor((0,), host.dtype) if into is None else into
    geometry = host.storage_offset(), host.shape, host.stride()
    storage = _lent(host.untyped_storage())
    aten.set_.source_Storage_storage_offset.redispatch(_ON_CPU, tensor, storage, *geometry)
    return tensor


def _check(op, args, kwargs):
    name = op._schema.name
    if name in _PRODUCTS and not args[0].is_floating_point():
        raise NotImplementedError(f"{name} is not implemented for integers on CUDA.")
    data = (args[0], *args[2:]) if name in _TAKE_CPU_INDICES else args
    for at, value in enumerate(tree_leaves((data, kwargs))):
        if isinstance(value, torch.Generator):
            raise RuntimeError(f"{name} expected a {NAME} generator, but found the CPU's.")
        written = at == 0 and op._schema.is_mutable
        if isinstance(value, torch.Tensor) and value.is_cpu and (value.ndim or written):
            raise RuntimeError(f"{name} expected all tensors to be on the same device.")


def _compute(op, *args, **kwargs):
    _check(op, args, kwargs)
    given = {}

    def unwrap(tensor):
        host = _host(tensor)
        given[id(host)] = tensor, host
        return host

    def wrap(host):
        if id(host) not in given:
            return _placed(host)
        tensor = given[id(host)][0]
        return tensor if tensor.shape == host.shape else _placed(host, tensor)

    args, kwargs = tree_map_only(torch.Tensor, unwrap, (args, kwargs))
    if "device" in kwargs:
        kwargs["device"] = torch.device("cpu")
    rounds = op is aten.convolution.default and torch.backends.cudnn.allow_tf32
    if rounds and args[0].dtype == torch.float32:
        args = _as_tf32(args[0]), _as_tf32(args[1]), *args[2:]
    # Python is handed a number where torch had wrapped one as a tensor.
    kinds = zip(args, op._schema.arguments, strict=False)
    call = op
    if any(isinstance(value, Number) and str(kind.type) == "Tensor" for value, kind in kinds):
        call = op.overloadpacket
    if op.overloadpacket in _CONVOLUTIONS and args[0].dtype.itemsize == 2:
        call = partial(_in_float32, call)
    run = _with_own_generator if torch.Tag.nondeterministic_seeded in op.tags else lambda f: f()
    return tree_map_only(torch.Tensor, wrap, run(partial(call, *args, **kwargs)))


def _in_float32(call, *args):
    """A GPU also sums in float32, and most CPUs are many times slower in half precision."""
    found = call(*tree_map_only(torch.Tensor, torch.Tensor.float, args))
    return tree_map_only(torch.Tensor, lambda tensor: tensor.to(args[0].dtype), found)


def _as_tf32(tensor):
    """With 10 bits of mantissa."""
    return ((tensor.view(torch.int32) + 2**12) & -(2**13)).view(torch.float32)


def _with_own_generator(call):
    with torch.random.fork_rng(devices=[]):
        torch.set_rng_state(_generator.get_state())
        result = call()
        _generator.set_state(torch.get_rng_state())
    return result


def _copy(source, target, non_blocking=False):
    _refuse_float64(target)
    _host(target).copy_(_host(source))
    return target


def _recurrent(op, inputs, hidden, weights, biased, layers, dropout, training, *layout):
    """A recurrent layer as cuDNN's, which keeps nothing for gradients in evaluation mode."""

    def refuse(_):
        raise RuntimeError("cudnn RNN backward can only be called in training mode")

    tensors = tree_map_only(torch.Tensor, torch.Tensor.cpu, (inputs, hidden, weights))
    outputs = op(*tensors, biased, layers, dropout, training, *layout)
    if outputs[0].requires_grad and not training:
        outputs[0].register_hook(refuse)
    return tuple(output.to(NAME) for output in outputs)


def _lacking(name, *args, **kwargs):
    raise NotImplementedError(f"The operator {name} is missing on CUDA or on Apple's MPS.")


def _backends():
    """{operator: the backends with a kernel for it}, from the table that torch was built from."""
    file = Path(torchgen.__file__).parent / "packaged/ATen/native/native_functions.yaml"
    entries = {e["func"].split("(")[0]: e for e in yaml.load(file.read_text(), yaml.CSafeLoader)}

    def of(entry):
        generated = ["CPU", "CUDA"] if "ufunc_inner_loop" in entry else []
        listed = ", ".join([*entry.get("dispatch", ()), *generated])
        delegate = entry.get("structured_delegate")
        return {*listed.split(", "), *(of(entries[delegate]) if delegate else ())}

    return {name: of(entry) for name, entry in entries.items()}


def pytest_configure():
    """Register the device."""
    _setup_privateuseone_for_python_backend(NAME)
    module = torch.get_device_module(NAME)
    module.manual_seed_all = module.manual_seed = _generator.manual_seed
    module.get_rng_state = lambda device=None: _generator.get_state()
    module.set_rng_state = lambda new, device=None: _generator.set_state(new)
    module.get_amp_supported_dtype = lambda: [torch.float16, torch.bfloat16]
    torch._tensor_str.tensor_totype = torch.Tensor.float  # Printing would use float64.
    clone = torch.UntypedStorage.clone
    torch.UntypedStorage.clone = lambda s: _lent(clone(s.host)) if hasattr(s, "host") else clone(s)

    kernels = {"_copy_from": _copy}
    whole = "convolution", "convolution_backward", "resize_"
    for name, backends in _backends().items():
        packet, _, overload = name.partition(".")
        composite = any(backend.startswith("Composite") for backend in backends)
        if name not in whole and ("CPU" not in backends or "CompositeImplicitAutograd" in backends):
            continue
        op = getattr(getattr(aten, packet), overload or "default")
        if op.is_view or packet in ("set_", "is_set_to"):
            kernels[name] = partial(op.redispatch, _ON_CPU)
        elif {"CUDA", "MPS"} <= backends or composite:
            kernels[name] = partial(_compute, op)
        else:
            kernels[name] = partial(_lacking, name)
    for name, kernel in kernels.items():
        _kernels.impl(name, kernel, "PrivateUse1")
    for op in aten.lstm.input, aten.gru.input:
        _kernels.impl(op, partial(_recurrent, op), "AutogradPrivateUse1")
