"""Find a transformer's blocks, attention and MLPs by watching one pass. No model is named here."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from neurosym.core.errors import InputError
from neurosym.network.hooks import watching
from neurosym.network.layers import first_tensor
from neurosym.network.linear_kernels import is_linear, matrix


@dataclass(frozen=True)
class Block:
    """One round of attention and MLP, as names of modules. Rounds may share their modules."""

    name: str
    entering: tuple[str, ...]
    """The linear layers that read the block's input, token by token: queries, keys and values."""
    attention: str
    """The linear layer that writes what attention has gathered."""
    up: tuple[str, ...]
    down: str
    """The MLP's last linear layer. Its inputs are the neurons."""
    neurons: int


@dataclass(frozen=True)
class Structure:
    """What one pass shows of a transformer."""

    blocks: tuple[Block, ...]
    embedding: str
    head: str | None
    """The linear layer that scores the vocabulary, where the model has one."""
    causal: bool
    """Whether a token sees only those before it."""

    @property
    def shared(self) -> bool:
        return len({block.name for block in self.blocks}) < len(self.blocks)


class _Call(NamedTuple):
    name: str
    input: Tensor


def find_structure(model: Any, run: Callable[[], Any]) -> Structure:
    """`run` makes one pass over two texts that differ, but not in their first token."""
    kind = type(model).__name__
    if getattr(model.config, "is_encoder_decoder", False):
        raise InputError(f"{kind} is an encoder and a decoder. Give one: `model.get_encoder()`.")
    if getattr(model, "peft_config", None):
        raise InputError(f"{kind} has adapters. Merge them first: `model.merge_and_unload()`.")
    modules: dict[str, nn.Module] = dict(model.named_modules())
    names = {module: name for name, module in modules.items()}
    stacks = [module for module in modules.values() if isinstance(module, nn.ModuleList)]
    if not stacks:
        raise InputError(f"{kind} has no stack of transformer blocks.")
    stack = max(stacks, key=lambda module: sum(weight.numel() for weight in module.parameters()))
    members = {names[block] for block in stack}
    rounds: list[tuple[str, list[_Call]]] = []
    called: set[str] = set()
    states: list[Any] = []

    def note(name: str, _: int, before: bool, value: Any) -> None:
        called.add(name)
        if name in members and before:
            rounds.append((name, []))
        elif name in members:
            states.append(first_tensor(value))
        elif before and rounds and name.startswith(f"{rounds[-1][0]}."):
            rounds[-1][1].append(_Call(name, value[0][0]))

    with watching(model, [*members, *(n for n, m in modules.items() if is_linear(m))], note):
        run()
    if not rounds or states[0].ndim != 3 or len(states[0]) != 2:
        raise InputError(f"The blocks of {kind} do not pass on (texts, tokens, channels).")
    blocks = tuple(_block(name, calls, modules) for name, calls in rounds)
    head = names.get(model.get_output_embeddings())
    first = states[min(1, len(states) - 1)][:, 0].float()
    causal = bool(torch.dist(first[0], first[1]) <= 1e-6 * first[0].norm())
    embedding = names[model.get_input_embeddings()]
    return Structure(blocks, embedding, head if head in called else None, causal)


def _block(name: str, calls: Sequence[_Call], modules: Mapping[str, nn.Module]) -> Block:
    """The MLP is the last linear layer, and those just before it that share one input."""
    missing = InputError(
        f"{name} does not end in a dense MLP after attention. Mixtures of experts and recurrent "
        "blocks are not supported."
    )
    if len(calls) < 4:
        raise missing
    *rest, down = calls
    up = [rest.pop()]
    while rest and rest[-1].input is up[0].input:
        up.insert(0, rest.pop())
    times = Counter(call.name for call in calls)
    width, neurons = matrix(modules[down.name]).shape
    if (
        len(rest) < 2
        or any(times[call.name] > 1 for call in (rest[-1], *up, down))
        or any(len(matrix(modules[call.name])) not in (neurons, 2 * neurons) for call in up)
        or len(matrix(modules[rest[-1].name])) != width
    ):
        raise missing
    entering = (c.name for c in rest[:-1] if c.input is calls[0].input and times[c.name] == 1)
    ups = tuple(call.name for call in up)
    return Block(name, tuple(entering), rest[-1].name, ups, down.name, neurons)
