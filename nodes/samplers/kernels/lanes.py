"""Lanes: a number for each of some consecutive chains, with numpy's operators, inside kernels.

Code on lanes is written once, and compiled both for one chain and for a group of them, which LLVM
turns into the processor's vector instructions. Integers are unsigned and wrap around. Nothing is
rounded differently in a group, so a chain's result does not depend on which is used.
"""

import operator
from collections.abc import Callable
from typing import Any

from vicinal.nodes.samplers.kernels.jit import INT  # first, since it keeps scipy out

# isort: split
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from vicinal.nodes.samplers.packing import GROUP

_WORD, _INDEX = ir.IntType(64), ir.IntType(32)
_UNROLLED = 8


class Lanes(types.Type):
    def __init__(self, item: Any, count: int) -> None:
        self.item, self.count = item, count
        super().__init__(f"lanes({count}, {item})")

    def of(self, item: Any) -> "Lanes":
        return Lanes(getattr(item, "instance_type", item), self.count)


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        item = manager.lookup(kind.item).get_value_type()
        super().__init__(manager, kind, ir.VectorType(item, kind.count))


def _spread(context: Any, builder: Any, value: Any, given: Any, wanted: Lanes) -> Any:
    """Lanes as they are, or a number in every lane."""
    if isinstance(given, Lanes):
        return value
    empty = context.get_value_type(wanted)(ir.Undefined)
    item = context.cast(builder, value, given, wanted.item)
    first = builder.insert_element(empty, item, _INDEX(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_INDEX, wanted.count)(None))


def _operator(function: Any, whole: str, real: str = "", compares: bool = False) -> None:
    """`whole` and `real` name LLVM's instruction for each kind of number, or a comparison."""

    def typed(a: Any, b: Any) -> Any:
        if isinstance(a, Lanes) and (a == b or isinstance(b, types.Number | types.Boolean)):
            return a.of(types.boolean) if compares else a

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, other = signature.args
        operands = arguments[0], _spread(context, builder, arguments[1], other, kind)
        is_real = isinstance(kind.item, types.Float)
        if compares:
            return (builder.fcmp_ordered if is_real else builder.icmp_unsigned)(whole, *operands)
        return getattr(builder, real if is_real else whole)(*operands)

    type_callable(function)(lambda _: typed)
    lower_builtin(function, Lanes, types.Any)(generate)


for _name, *_instructions in [
    ("add", "add", "fadd"),
    ("sub", "sub", "fsub"),
    ("mul", "mul", "fmul"),
    ("and_", "and_"),
    ("or_", "or_"),
    ("xor", "xor"),
    ("lshift", "shl"),
    ("rshift", "lshr"),
]:
    _operator(getattr(operator, _name), *_instructions)  # type: ignore[arg-type]
    _operator(getattr(operator, "i" + _name.rstrip("_")), *_instructions)  # type: ignore[arg-type]
for _name, _sign in {"lt": "<", "le": "<=", "eq": "==", "ne": "!=", "ge": ">="}.items():
    _operator(getattr(operator, _name), _sign, compares=True)


def _instruction(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """A function for kernels that is written for LLVM's builder. `result` gives its type."""

    def define(generate: Callable[..., Any]) -> Any:
        def name(*arguments: Any) -> Any:
            raise TypeError(f"only a kernel can call {generate.__name__}")

        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            if any(isinstance(kind, Lanes) for kind in (signature.return_type, *signature.args)):
                # Unrolling loops of lanes gains nothing, and takes most of the time to compile.
                builder.function.attributes.add("optsize")
            return generate(context, builder, signature, *arguments)

        name.__name__ = name.__qualname__ = generate.__name__
        type_callable(name)(lambda _: result)
        lower_builtin(name, types.VarArg(types.Any))(lower)
        return name

    return define


def _at(builder: Any, address: Any, kind: Any) -> Any:
    return builder.inttoptr(address, kind.as_pointer())


@_instruction(lambda first: Lanes(types.uint32, 1))
def one_chain(context: Any, builder: Any, signature: Any, chain: Any) -> Any:
    return _spread(context, builder, chain, signature.args[0], signature.return_type)


@_instruction(lambda group: Lanes(types.uint32, GROUP))
def chains_of(context: Any, builder: Any, signature: Any, group: Any) -> Any:
    """The numbers of a group's chains."""
    first = _spread(context, builder, builder.mul(group, _WORD(GROUP)), INT, signature.return_type)
    return builder.add(first, first.type(list(range(GROUP))))


@_instruction(lambda lanes: INT)
def first_of(context: Any, builder: Any, signature: Any, lanes: Any) -> Any:
    return builder.zext(builder.extract_element(lanes, _INDEX(0)), _WORD)


@_instruction(lambda number, item, like: like.of(item))
def filled(context: Any, builder: Any, signature: Any, number: Any, *_: Any) -> Any:
    return _spread(context, builder, number, signature.args[0], signature.return_type)


@_instruction(lambda lanes, item: lanes.of(item))
def cast(context: Any, builder: Any, signature: Any, lanes: Any, _: Any) -> Any:
    """Between whole and real numbers only below 2^31, which every processor converts quickly."""
    old, new = signature.args[0].item, signature.return_type.item
    wanted = context.get_value_type(signature.return_type)
    if isinstance(new, types.Float):
        return (builder.fptrunc if isinstance(old, types.Float) else builder.sitofp)(lanes, wanted)
    if isinstance(old, types.Float):
        return builder.fptosi(lanes, wanted)
    wider = wanted.element.width > lanes.type.element.width
    return (builder.zext if wider else builder.trunc)(lanes, wanted)


def _selected(flags: Lanes, yes: Any, no: Any) -> Lanes:
    return next((kind for kind in (yes, no) if isinstance(kind, Lanes)), flags.of(types.float64))


@_instruction(_selected)
def where(context: Any, builder: Any, signature: Any, flags: Any, *choices: Any) -> Any:
    pairs = zip(choices, signature.args[1:], strict=True)
    return builder.select(
        flags, *(_spread(context, builder, *p, signature.return_type) for p in pairs)
    )


@_instruction(lambda word, like: like.of(types.boolean))
def flags_of(context: Any, builder: Any, signature: Any, word: Any, _: Any) -> Any:
    """A word's lowest bits."""
    kind = signature.return_type
    return builder.bitcast(
        builder.trunc(word, ir.IntType(kind.count)), context.get_value_type(kind)
    )


@_instruction(lambda flags: INT)
def word_of(context: Any, builder: Any, signature: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), _WORD)


@_instruction(lambda address, item, like: like.of(item))
def load(context: Any, builder: Any, signature: Any, address: Any, *_: Any) -> Any:
    return builder.load(
        _at(builder, address, context.get_value_type(signature.return_type)), align=1
    )


@_instruction(lambda address, lanes: types.none)
def store(context: Any, builder: Any, signature: Any, address: Any, lanes: Any) -> Any:
    builder.store(lanes, _at(builder, address, lanes.type), align=1)
    return context.get_dummy_value()


@_instruction(lambda address, item, places: places.of(item))
def gather(context: Any, builder: Any, signature: Any, address: Any, _: Any, places: Any) -> Any:
    """The items at these places of an array. Flags stand for the places 0 and 1."""
    wanted, kind = context.get_value_type(signature.return_type), signature.args[2]
    items = _at(builder, address, wanted.element)

    def item_at(place: Any) -> Any:
        return builder.load(builder.gep(items, [builder.zext(place, _WORD)]))

    if kind.count == 1:
        item = item_at(builder.extract_element(places, _INDEX(0)))
        return builder.insert_element(wanted(ir.Undefined), item, _INDEX(0))
    if kind.item == types.boolean:
        result = signature.return_type
        both = (_spread(context, builder, item_at(_INDEX(i)), result.item, result) for i in (1, 0))
        return builder.select(places, *both)
    kept = cgutils.alloca_once_value(builder, places)
    listed = builder.bitcast(kept, places.type.element.as_pointer())
    return _collect(builder, wanted, listed, item_at)


@_instruction(lambda address, places, stride, item, like: like.of(item))
def gather_listed(
    context: Any, builder: Any, signature: Any, address: Any, places: Any, stride: Any, *_: Any
) -> Any:
    """The same for places that lie in memory as 32-bit numbers, and items so many bytes apart."""
    wanted = context.get_value_type(signature.return_type)

    def item_at(place: Any) -> Any:
        offset = builder.mul(builder.zext(place, _WORD), stride)
        return builder.load(_at(builder, builder.add(address, offset), wanted.element))

    return _collect(builder, wanted, _at(builder, places, _INDEX), item_at)


def _collect(builder: Any, wanted: Any, places: Any, item_at: Callable[[Any], Any]) -> Any:
    """With plain loads, which many processors do faster than their gather instruction."""
    found = cgutils.alloca_once(builder, wanted)
    items = builder.bitcast(found, wanted.element.as_pointer())
    with cgutils.for_range(builder, _WORD(wanted.count // _UNROLLED)) as loop:
        for step in range(_UNROLLED):
            lane = builder.add(builder.mul(loop.index, _WORD(_UNROLLED)), _WORD(step))
            place = builder.load(builder.gep(places, [lane]))
            builder.store(item_at(place), builder.gep(items, [lane]))
    return builder.load(found)


@_instruction(lambda word: INT)
def count_bits(context: Any, builder: Any, signature: Any, word: Any) -> Any:
    return builder.ctpop(word)


@_instruction(lambda word: INT)
def lowest_bit(context: Any, builder: Any, signature: Any, word: Any) -> Any:
    return builder.cttz(word, ir.IntType(1)(1))


@_instruction(lambda address, item: types.CPointer(item.instance_type))
def array_at(context: Any, builder: Any, signature: Any, address: Any, _: Any) -> Any:
    """Arrays go by address: numba's own are slow to pass, and could not share a table."""
    return builder.inttoptr(address, context.get_value_type(signature.return_type))


@_instruction(lambda address, place, kind: kind.dtype)
def record_at(context: Any, builder: Any, signature: Any, address: Any, place: Any, _: Any) -> Any:
    kind, place = signature.return_type, context.cast(builder, place, signature.args[1], INT)
    start = builder.add(address, builder.mul(place, _WORD(kind.size)))
    return builder.inttoptr(start, context.get_value_type(kind))
