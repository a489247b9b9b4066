"""Lines: short packs of ``LINE`` floats, which fill one cache line.

They serve the arrays with an entry for each active atom. Those are so short that a loop over
single numbers spends longer on starting and stopping than on its work. Wide and broad packs follow
the processor. They serve loops that hold several sums, which must all fit in its registers.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features

from tddl_nb.kernels.packs import VectorType, address, copies, primitive

LINE = 8
_CHOSEN = config.CPU_FEATURES  # type: ignore[attr-defined]
_FEATURES = get_host_cpu_features() if _CHOSEN is None else _CHOSEN  # as in the key of the cache
WIDE = 2 * LINE if "+avx512f" in _FEATURES else LINE  # two vector registers
BROAD = 2 * WIDE  # four

_VECTOR = ir.VectorType(ir.DoubleType(), LINE)
_LANES = ir.VectorType(ir.IntType(64), LINE)([*range(LINE)])
_LINE = VectorType("Line", _VECTOR)
_WIDE = _LINE if WIDE == LINE else VectorType("Wide", ir.VectorType(ir.DoubleType(), WIDE))
BROAD_PACK = VectorType("Broad", ir.VectorType(ir.DoubleType(), BROAD))


def _load(context: Any, builder: Any, kind: Any, array: Any, start: Any, n: int = LINE) -> Any:
    return builder.load(address(context, builder, kind, array, start, n), align=8)


def _lanes_that_are(builder: Any, relation: str, lane: Any) -> Any:
    return builder.icmp_signed(relation, _LANES, copies(builder, lane, _LANES.type))


@primitive
def zero_line(_: Any) -> Any:
    """Return ``np.zeros(LINE)``."""
    return _LINE(), lambda *_: _VECTOR(None)


@primitive
def zero_wide(_: Any) -> Any:
    """Return ``np.zeros(WIDE)``."""
    return _WIDE(), lambda *_: _WIDE.vector(None)


@primitive
def zero_broad(_: Any) -> Any:
    """Return ``np.zeros(BROAD)``."""
    return BROAD_PACK(), lambda *_: BROAD_PACK.vector(None)


@primitive
def unit_line(_: Any, lane: Any) -> Any:
    """Return ``np.arange(LINE) == lane``, as floats."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.uitofp(_lanes_that_are(builder, "==", values[0]), _VECTOR)

    return _LINE(types.intp), emit


@primitive
def line(_: Any, array: Any, start: Any) -> Any:
    """Return ``array[start : start + LINE]``."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _load(context, builder, array, *values)

    return _LINE(array, types.intp), emit


@primitive
def load_broad(_: Any, array: Any, start: Any) -> Any:
    """Return ``array[start : start + BROAD]``."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _load(context, builder, array, values[0], values[1], BROAD)

    return BROAD_PACK(array, types.intp), emit


@primitive
def load_like(_: Any, pack: Any, array: Any, start: Any) -> Any:
    """Return ``array[start : start + len(pack)]``."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _load(context, builder, array, values[1], values[2], pack.vector.count)

    return pack(pack, array, types.intp), emit


@primitive
def line_without(_: Any, array: Any, start: Any, position: Any) -> Any:
    """Return ``np.delete(array, position)[start : start + LINE]``."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data, first, gone = values
        here, further = (
            _load(context, builder, array, data, builder.add(first, first.type(step)))
            for step in (0, 1)
        )
        before = _lanes_that_are(builder, "<", builder.sub(gone, first))
        return builder.select(before, here, further)

    return _LINE(array, types.intp, types.intp), emit


@primitive
def add_folded(_: Any, sums: Any, pack: Any) -> Any:
    """Return ``sums + pack.reshape(-1, LINE).sum(axis=0)``."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result, whole = values
        for first in range(0, whole.type.count, LINE):
            lanes = ir.VectorType(cgutils.int32_t, LINE)([*range(first, first + LINE)])
            part = builder.shuffle_vector(whole, whole, lanes)
            result = builder.fadd(result, part, flags=["contract"])
        return result

    return _LINE(sums, pack), emit


@primitive
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask for the cache line of ``array.flat[index]``. It may lie outside: nothing is read."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        place = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        arguments = [place, *map(cgutils.int32_t, (0, 3, 1))]  # to read, to keep, data
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, arguments)

    return types.none(array, types.intp), emit
