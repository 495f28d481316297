"""Lazy element-wise expressions. They become one `calc`, so they take one pass and no temporaries."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _array, _calls, _core
from ._context import Context
from ._keywords import DTYPES, plain_text

_MOST_STEPS = _core.most_operations // 4  # each may need its operands converted
_LAST_ONLY, _LAZY = 1, 2  # the flags of cgdist_calc


def is_number(value: Any) -> bool:
    return type(value) is not _array.Array and isinstance(value, (int, float, numbers.Real, np.bool_))


def _literal(number: Any) -> str:
    text = plain_text(number) or ""
    return f"({text})" if text.startswith("-") else text


def apply(form: str, values: Sequence[Any], *, truth: bool = False) -> _array.Array:
    """The array that `form`, such as "{} + {}", makes of arrays and numbers."""
    context = _calls.context_for(values, {})
    only_numbers = all(map(is_number, values))
    operands = [
        _literal(x) if not only_numbers and is_number(x) else _array.asarray(x, context=context) for x in values
    ]
    return _node(context, form, operands, truth)


def _node(context: Context, form: str, operands: Sequence[_array.Array | str], truth: bool) -> _array.Array:
    arrays = [x for x in operands if not isinstance(x, str)]
    result = _array.Array._lazy(context, form, tuple(operands), truth)
    result._weight = 1 + sum(x._weight for x in arrays)
    if result._weight > _core.most_inputs:
        _keep_within_limits(result, arrays)
    result.shape, result._in_memory = arrays[0].shape, all(x._in_memory for x in arrays)
    # Asking the library is collective, so with several ranks it must not wait until one of them looks.
    if context.ranks > 1 or any(x.shape != result.shape for x in arrays):
        plan(result)
    return result


def _keep_within_limits(result: _array.Array, arrays: list[_array.Array]) -> None:
    steps, inputs = _program(result)
    if len(steps) > _MOST_STEPS or len(inputs) > _core.most_inputs:
        for array in arrays:
            array._computed()
        steps, inputs = _program(result)
    result._weight = len(steps) + len(inputs)


def _program(root: _array.Array) -> tuple[list[str], dict[str, _array.Array]]:
    """An assignment for each operation, so one that is used twice is worked out once."""
    steps: list[str] = []
    inputs: dict[str, _array.Array] = {}
    _name_of(root, steps, inputs, {})
    steps[-1] = "result" + steps[-1][steps[-1].index(" ") :]
    return steps, inputs


def _name_of(node: _array.Array | str, steps: list[str], inputs: dict[str, _array.Array], names: dict[int, str]) -> str:
    if isinstance(node, str):
        return node
    if id(node) not in names:
        if node._handle is None:
            formula = node._form.format(*[_name_of(x, steps, inputs, names) for x in node._operands])
        else:
            inputs[name := f"a{len(inputs)}"] = node
            # Once stored, a comparison is an int32, and would no longer take the type of what it meets.
            formula = f"{name} != 0" if node._truth else ""
        if formula:
            steps.append(f"{(name := f't{len(steps)}')} = {formula}")
        names[id(node)] = name
    return names[id(node)]


def evaluate(root: _array.Array, keywords: dict[str, Any], flags: int = 0, **how: Any) -> _calls.Outcome:
    steps, inputs = _program(root)
    return _calls.call("calc", ["; ".join(steps)], keywords, inputs=inputs, calc_flags=_LAST_ONLY | flags, **how)


def streamed(root: _array.Array, keywords: dict[str, Any]) -> _array.Array:
    """The expression as an array that is worked out piece by piece as it is read, like the files behind it."""
    array = evaluate(root, keywords, _LAZY).arrays[0]
    array._report, array._has_rows, array._in_memory, array._truth = b"", False, False, root._truth
    array._producers = tuple(producer for x in _program(root)[1].values() for producer in x._producers)
    return array


def plan(root: _array.Array) -> None:
    """Learns the shape and the type from a dry run, which also finds operands that do not go together."""
    report = evaluate(root, {"dry_run": True}, silent=True).report
    root.shape, root._dtype = tuple(report["shape"]), DTYPES[report["dtype"]]


def dims_of(root: _array.Array) -> tuple[str | None, ...]:
    """Those of the first input with the most axes that names any."""
    inputs = _program(root)[1].values()
    return next((x.dims for x in inputs if x.ndim == root.ndim and any(x.dims)), (None,) * root.ndim)


def viewed(root: _array.Array, view: Callable[[_array.Array], _array.Array]) -> _array.Array:
    """A selection or a transpose of an expression. Where lining up cannot move an element, the inputs are viewed, and
    the rest of the expression is never worked out."""
    inputs = _program(root)[1].values()
    if len(inputs) > 1 and any(x.shape != root.shape or any(x.dims) for x in inputs):
        return view(root._operand())
    return _remade(root, view, {})


def _remade(node: _array.Array, view: Callable[[_array.Array], _array.Array], made: dict[int, Any]) -> _array.Array:
    if id(node) not in made and node._handle is None:
        operands = [x if isinstance(x, str) else _remade(x, view, made) for x in node._operands]
        made[id(node)] = _node(node.context, node._form, operands, node._truth)
    elif id(node) not in made:
        made[id(node)] = view(node)
    return made[id(node)]  # type: ignore[no-any-return]
