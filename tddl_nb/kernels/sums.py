"""Sums: ``BROAD`` 32-bit integers in two vector registers, which add up products of 16-bit ones.

Processors have one instruction that multiplies two pairs of 16-bit integers and adds both
products to a lane. A pair is stored as one 32-bit word.
"""

from typing import Any

from llvmlite import ir
from numba import types

from tddl_nb.kernels.lines import BROAD, BROAD_PACK
from tddl_nb.kernels.packs import VectorType, address, copies, primitive

_INT = ir.IntType(32)
_WORDS = ir.VectorType(_INT, BROAD)
_SUMS = VectorType("Sums", _WORDS)


@primitive
def no_sums(_: Any) -> Any:
    """Return ``BROAD`` zeros."""
    return _SUMS(), lambda *_: _WORDS(None)


@primitive
def add_pairs(_: Any, sums: Any, pair: Any, pairs: Any, start: Any) -> Any:
    """Add to each lane the dot product of ``pair`` with one of ``pairs[start : start + BROAD]``."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        row = builder.load(address(context, builder, pairs, values[2], values[3], BROAD), align=4)
        left, right = (
            builder.sext(
                builder.bitcast(words, ir.VectorType(ir.IntType(16), 2 * BROAD)),
                ir.VectorType(_INT, 2 * BROAD),
            )
            for words in (copies(builder, values[1], _WORDS), row)
        )
        products = builder.mul(left, right)
        even, odd = (
            builder.shuffle_vector(products, products, _WORDS([*range(first, 2 * BROAD, 2)]))
            for first in (0, 1)
        )
        return builder.add(values[0], builder.add(even, odd))

    return _SUMS(sums, types.int32, pairs, types.intp), emit


@primitive
def as_pack(_: Any, sums: Any) -> Any:
    """Return the sums as floats."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.sitofp(values[0], BROAD_PACK.vector)

    return BROAD_PACK(sums), emit
