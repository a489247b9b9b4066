"""The incremental Cholesky factor that LARS, feature-sign and the task-driven gradient share.

For ``k`` active atoms, ``H`` is their Gram matrix plus ``lambda2`` times the identity. It is
``L @ L.T`` for a lower triangular ``L``, whose inverse is kept in ``R[:k, :k]``. So the inverse of
``H`` is ``R.T @ R``, and solving takes only products, in which no unknown waits for another.

``R`` is zero above its diagonal. Rows and vectors are padded to whole lines and one more, and what
lies there must be finite. Every operation costs O(k^2).
"""

import math

from tddl_nb.kernels.jit import Floats, kernel
from tddl_nb.kernels.lines import LINE, line, line_without, unit_line, zero_line
from tddl_nb.kernels.loops import plain_range
from tddl_nb.kernels.packs import store, total
from tddl_nb.kernels.vectors import dot

#: The smallest squared pivot, as a share of the atom's squared norm. Below it lies rounding noise.
PIVOT_FLOOR = 1e-15
SPARE_ROWS = 3  # that `solve` reads beyond the last, and gives no weight


@kernel
def solve(R: Floats, b: Floats, start: int, k: int, out: Floats) -> float:
    """Turn ``out`` from the solution of ``H a = b`` for ``start`` atoms into that for ``k``.

    Each further row ``r`` adds ``(r @ b) * r``; four go together. Return the sum of ``(r @ b)**2``.
    """
    for t in plain_range((start + LINE - 1) & -LINE, k + 1, LINE):
        store(out, t, zero_line())
    squares = 0.0
    for h in plain_range(start, k, 4):
        p, q, r, s = R[h], R[h + 1], R[h + 2], R[h + 3]
        end, pb, qb, rb, sb = min(h + 4, k), zero_line(), zero_line(), zero_line(), zero_line()
        for t in plain_range(0, end, LINE):
            part = line(b, t)
            pb, qb = pb + line(p, t) * part, qb + line(q, t) * part
            rb, sb = rb + line(r, t) * part, sb + line(s, t) * part
        w, x = total(pb), total(qb) * (h + 1 < k)
        y, z = total(rb) * (h + 2 < k), total(sb) * (h + 3 < k)
        for t in plain_range(0, end, LINE):
            more = (w * line(p, t) + x * line(q, t)) + (y * line(r, t) + z * line(s, t))
            store(out, t, line(out, t) + more)
        squares += (w * w + x * x) + (y * y + z * z)
    return squares


@kernel
def append(R: Floats, column: Floats, k: int) -> None:
    """Extend the factor by one atom, given the new ``column[:k + 1]`` of ``H``.

    An atom in the span of the others has a pivot of zero, which is raised to a floor. The next
    direction is then very long and barely changes the fit, so the solver follows it until
    another atom reaches zero and leaves.
    """
    row = R[k]
    squared_pivot = column[k] - solve(R, column, 0, k, row)
    scale = 1.0 / math.sqrt(max(abs(squared_pivot), PIVOT_FLOOR * column[k]))
    for t in plain_range(0, k + 1, LINE):
        store(row, t, (unit_line(k - t) - line(row, t)) * scale)


@kernel
def refine(R: Floats, product: Floats, k: int, diagonal: float, spare: Floats) -> None:
    """Correct the rounding of the row just appended, given ``product = H @ R[k]``.

    The row should be orthogonal to the earlier ones and of unit length, both as measured by ``H``.
    """
    row = R[k]
    squared_length = dot(row, product, k + 1) - solve(R, product, 0, k, spare)
    scale = 1.0 / math.sqrt(max(abs(squared_length), PIVOT_FLOOR * diagonal * row[k] ** 2))
    for t in plain_range(0, k + 1, LINE):
        store(row, t, (line(row, t) - line(spare, t)) * scale)


@kernel
def delete(R: Floats, position: int, k: int, spare: Floats) -> None:
    """Remove the atom at ``position`` from a factor of ``k`` atoms.

    Its row is set aside in ``spare``. A Givens rotation of that and a later row leaves ``R.T @ R``
    as it is, and makes the later row's entry for the atom zero. At last ``spare`` is dropped.
    """
    held = R[position, position]  # the entry for the atom in `spare`
    for t in plain_range(0, k, LINE):
        store(spare, t, line_without(R[position], t, position))
    for i in plain_range(position, k - 1):
        row, below = R[i], R[i + 1]
        both = math.sqrt(held**2 + below[position] ** 2)
        cos, sin, held = held / both, below[position] / both, both
        for t in plain_range(0, i + 1, LINE):
            later, aside = line_without(below, t, position), line(spare, t)
            store(row, t, cos * later - sin * aside)
            store(spare, t, cos * aside + sin * later)
