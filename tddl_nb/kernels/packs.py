"""Packs: ``WIDTH`` floats that stay in vector registers and act like a small NumPy array.

A loop over packs keeps its running sums in registers, which Numba does not manage for plain
arrays. LLVM splits a pack into whatever vectors the processor has. Inside a kernel, packs
support ``+ - * /`` with packs and numbers, and the functions below. An array that is read in
packs must be padded to a multiple of ``WIDTH``; ``padding`` makes such arrays. Arithmetic,
comparisons and reductions also work on the shorter packs of ``lines``.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from tddl_nb.kernels.jit import kernel

WIDTH = 32
TAGS = 2**27  # how many indices a tag can tell apart

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_BITS = ir.VectorType(ir.IntType(64), WIDTH)
_INT = ir.IntType(32)


class VectorType(types.Type):
    """The Numba type of a value that LLVM holds as ``vector``."""

    def __init__(self, name: str, vector: Any) -> None:
        super().__init__(name=name)
        self.vector = vector


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, numba_type.vector)


PACK = VectorType("Pack", _VECTOR)


def _kind(*arguments: Any) -> Any:
    """Return the type of the packs among ``arguments``, if there are any."""
    return next((kind for kind in arguments if isinstance(kind, VectorType)), None)


def copies(builder: Any, number: Any, vector_type: Any) -> Any:
    """Emit a vector with ``number`` in every lane."""
    first = builder.insert_element(vector_type(None), number, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, vector_type.count)(None))


def _as_vectors(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """Turn each argument that is a number into a pack of copies of it."""
    vectors, pack = [], _kind(*signature.args, signature.return_type)
    for value, kind in zip(values, signature.args, strict=True):
        if kind != pack:
            value = copies(builder, context.cast(builder, value, kind, types.float64), pack.vector)
        vectors.append(value)
    return vectors


def _lane_by_lane(emit: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, *call: emit(builder, *_as_vectors(context, builder, *call))


def address(context: Any, builder: Any, kind: Any, array: Any, start: Any, n: int = WIDTH) -> Any:
    """Return a pointer to the vector ``array[start : start + n]``."""
    vector = ir.VectorType(context.get_value_type(kind.dtype), n)
    array = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for index in (start, builder.add(start, start.type(n - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.bitcast(builder.gep(array.data, [start]), vector.as_pointer())


def _define_arithmetic(operation: Any, instruction: str) -> None:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        return getattr(builder, instruction)(left, right, flags=["contract"])

    type_callable(operation)(lambda _: lambda a, b: _kind(a, b))
    for operands in ((VectorType,) * 2, (VectorType, types.Number), (types.Number, VectorType)):
        lower_builtin(operation, *operands)(_lane_by_lane(emit))


_define_arithmetic(operator.add, "fadd")
_define_arithmetic(operator.sub, "fsub")
_define_arithmetic(operator.mul, "fmul")
_define_arithmetic(operator.truediv, "fdiv")


def _unsigned(builder: Any, vector: Any, keep_signs: Any = cgutils.false_bit) -> Any:
    word = ir.IntType(64)
    bits = ir.VectorType(word, vector.type.count)
    mask = copies(builder, builder.select(keep_signs, word(-1), word(2**63 - 1)), bits)
    return builder.bitcast(builder.and_(builder.bitcast(vector, bits), mask), vector.type)


type_callable(abs)(lambda _: lambda a: _kind(a))
lower_builtin(abs, VectorType)(_lane_by_lane(_unsigned))


def _as_floats(builder: Any, vector: Any) -> Any:
    if isinstance(vector.type.element, ir.IntType):
        return builder.sitofp(vector, _VECTOR)
    return builder.fpext(vector, _VECTOR)  # which leaves doubles as they are


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def primitive(definition: Callable[..., Any]) -> Any:
    """Numba's ``intrinsic``, for a function that gives a signature and emits its code."""
    return intrinsic(definition)


@primitive
def full(_: Any, value: Any) -> Any:
    """Return a pack of copies of ``value``."""
    return PACK(value), _lane_by_lane(lambda builder, pack: pack)


@primitive
def load(_: Any, array: Any, start: Any) -> Any:
    """Return ``array[start : start + WIDTH]``, converted to float64."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_floats(builder, builder.load(address(context, builder, array, *values), align=4))

    return PACK(array, types.intp), emit


@primitive
def gather(_: Any, array: Any, indices: Any) -> Any:
    """Return ``array[indices[:WIDTH]]``."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source = context.make_array(array)(context, builder, values[0])
        places = context.make_array(indices)(context, builder, values[1])
        vector = ir.VectorType(context.get_value_type(array.dtype), WIDTH)(None)
        for lane in map(_INT, range(WIDTH)):
            index = builder.load(builder.gep(places.data, [lane]))
            if context.enable_boundscheck:
                cgutils.do_boundscheck(context, builder, index, source.nitems)
            entry = builder.load(builder.gep(source.data, [index]))
            vector = builder.insert_element(vector, entry, lane)
        return _as_floats(builder, vector)

    return PACK(array, indices), emit


@primitive
def store(_: Any, array: Any, start: Any, pack: Any) -> Any:
    """Write ``pack`` from ``array[start]`` on, in an array of float64 or of integers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        place = address(context, builder, array, values[0], values[1], pack.vector.count)
        kind, vector = place.type.pointee, values[2]
        builder.store(vector if kind == vector.type else builder.fptosi(vector, kind), place, 4)

    return types.none(array, types.intp, pack), emit


@primitive
def size(_: Any, pack: Any, positive: Any) -> Any:
    """Return the size of correlations: ``abs(pack)``, or ``pack`` if codes are ``positive``."""
    return pack(pack, types.boolean), lambda _, builder, __, values: _unsigned(builder, *values)


@primitive
def maximum(_: Any, a: Any, b: Any) -> Any:
    """Return ``np.where(a > b, a, b)``."""
    return _kind(a, b)(a, b), _lane_by_lane(_larger)


@primitive
def where_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Return ``np.where(a > b, then, otherwise)``."""

    def emit(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)

    return _kind(a, b)(a, b, then, otherwise), _lane_by_lane(emit)


@primitive
def any_greater(_: Any, a: Any, b: Any) -> Any:
    """Return ``(a > b).any()``."""

    def emit(builder: Any, a: Any, b: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", a, b), ir.IntType(a.type.count))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(a, b), _lane_by_lane(emit)


def _reduction(combine: Callable[..., Any]) -> Callable[..., Any]:
    def emit(builder: Any, vector: Any) -> Any:
        while half := vector.type.count // 2:
            lanes = (ir.VectorType(_INT, half)([*range(at, at + half)]) for at in (0, half))
            vector = combine(builder, *(builder.shuffle_vector(vector, vector, i) for i in lanes))
        return builder.extract_element(vector, _INT(0))

    return _lane_by_lane(emit)


@primitive
def largest(_: Any, pack: Any) -> Any:
    """Return ``pack.max()``."""
    return types.float64(pack), _reduction(_larger)


@primitive
def total(_: Any, pack: Any) -> Any:
    """Return ``pack.sum()``."""
    return types.float64(pack), _reduction(ir.IRBuilder.fadd)


@primitive
def find(_: Any, pack: Any, value: Any) -> Any:
    """Return the first lane that equals ``value``, or 0."""

    def emit(builder: Any, vector: Any, value: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("==", vector, value), ir.IntType(WIDTH))
        lane = builder.and_(builder.cttz(bits, cgutils.false_bit), bits.type(WIDTH - 1))
        return builder.zext(lane, cgutils.intp_t)

    return types.intp(pack, types.float64), _lane_by_lane(emit)


@primitive
def tagged(_: Any, pack: Any, start: Any) -> Any:
    """Write ``start + lane`` over each number's last digits, so a maximum knows its own index."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        starts = copies(builder, values[1], _BITS)
        kept = builder.and_(builder.bitcast(values[0], _BITS), _BITS([-TAGS] * WIDTH))
        bits = builder.or_(builder.or_(kept, starts), _BITS([*range(WIDTH)]))
        return builder.bitcast(bits, _VECTOR)

    return PACK(pack, types.int64), emit


@kernel
def untagged(number: float) -> tuple[float, int]:
    """Split a tagged number into its value, good to seven digits, and its index."""
    bits = np.float64(number).view(np.int64)
    return np.int64(bits & -TAGS).view(np.float64), bits & (TAGS - 1)  # type: ignore[return-value]
