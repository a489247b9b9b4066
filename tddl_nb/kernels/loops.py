"""``plain_range``: for loops that take only a few turns, or that already work on packs.

LLVM readies every loop for a long run. It unrolls it, vectorises it or turns it into a library
call, and adds code that picks a version. For these loops that costs more than it saves, both to
compile and to run. Here the counter passes through an empty piece of assembly, so LLVM cannot
count the turns and leaves the loop as it is written.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import lower_builtin, models, register_model, type_callable


def plain_range(*bounds: int) -> range:
    """Return ``range(*bounds)``. In a kernel, it must not yield a negative number."""
    return range(*bounds)


class _PlainRange(types.SimpleIteratorType):
    def __init__(self) -> None:
        super().__init__("PlainRange", types.intp)


@register_model(_PlainRange)
class _PlainRangeModel(models.StructModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        counter = ("counter", types.EphemeralPointer(types.intp))
        super().__init__(manager, kind, [counter, ("stop", types.intp), ("step", types.intp)])


type_callable(plain_range)(lambda _: lambda first, stop=None, step=None: _PlainRange())


@lower_builtin(plain_range, types.VarArg(types.Integer))
def _start(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    pairs = zip(values, signature.args, strict=True)
    bounds = [context.cast(builder, value, kind, types.intp) for value, kind in pairs]
    if len(bounds) == 1:
        bounds.insert(0, cgutils.intp_t(0))
    start, stop, step = (*bounds, cgutils.intp_t(1))[:3]
    return cgutils.make_anonymous_struct(
        builder, [cgutils.alloca_once_value(builder, start), stop, step]
    )


@lower_builtin("iternext", _PlainRange)
@iternext_impl(RefType.UNTRACKED)
def _next(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    loop = context.make_helper(builder, signature.args[0], values[0])
    index = builder.load(loop.counter)
    below, above = (builder.icmp_signed(relation, index, loop.stop) for relation in "<>")
    result.set_valid(builder.select(cgutils.is_neg_int(builder, loop.step), above, below))
    result.yield_(builder.and_(index, index.type(2**62 - 1)))  # so it needs no wrap-around
    hide = ir.InlineAsm(ir.FunctionType(index.type, [index.type]), "", "=r,0")
    following = builder.call(hide, [builder.add(index, loop.step)], attrs=("nounwind", "readnone"))
    builder.store(following, loop.counter)
