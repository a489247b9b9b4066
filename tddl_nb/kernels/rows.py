"""Products with chosen rows of a matrix. Four rows go together, to share their loads and stores."""

from typing import Any

from tddl_nb.kernels.jit import Floats, Indices, kernel, reordered_kernel
from tddl_nb.kernels.loops import plain_range
from tddl_nb.kernels.vectors import natural


@kernel
def four_rows(M: Any, rows: Indices, h: int, k: int) -> tuple[Any, Any, Any, Any]:
    """Return the rows from the ``h``-th on. The last of the ``k`` fills any places left over."""
    i, j, last = natural(min(h + 1, k - 1)), natural(min(h + 2, k - 1)), natural(min(h + 3, k - 1))
    return M[natural(rows[h])], M[natural(rows[i])], M[natural(rows[j])], M[natural(rows[last])]


@kernel
def four_numbers(a: Floats, h: int, k: int) -> tuple[float, float, float, float]:
    """Return ``a[h : h + 4]``, with zeros from the ``k``-th place on."""
    return (
        a[h],
        a[h + 1] if h + 1 < k else 0.0,
        a[h + 2] if h + 2 < k else 0.0,
        a[h + 3] if h + 3 < k else 0.0,
    )


@kernel
def mix_rows(M: Any, rows: Indices, a: Floats, k: int, out: Any) -> None:
    """Do ``out[:] = a[:k] @ M[rows[:k]]``, in the precision of ``out``."""
    real = out.dtype.type
    for t in range(len(out)):
        out[t] = 0.0
    for h in plain_range(0, k, 4):
        p, q, r, s = four_rows(M, rows, h, k)
        w, x, y, z = four_numbers(a, h, k)
        w, x, y, z = real(w), real(x), real(y), real(z)
        for t in range(len(out)):
            out[t] = out[t] + w * real(p[t]) + x * real(q[t]) + y * real(r[t]) + z * real(s[t])


@reordered_kernel
def dot_rows(M: Floats, rows: Indices, k: int, x: Floats, out: Floats) -> None:
    """Do ``out[rows[:k]] = M[rows[:k]] @ x``."""
    for h in plain_range(0, k, 4):
        p, q, r, s = four_rows(M, rows, h, k)
        px = qx = rx = sx = 0.0
        for t in range(len(x)):
            px, qx, rx, sx = px + p[t] * x[t], qx + q[t] * x[t], rx + r[t] * x[t], sx + s[t] * x[t]
        for i, product in enumerate((px, qx, rx, sx)):
            out[natural(rows[min(h + i, k - 1)])] = product


@kernel
def copy_rows(M: Floats, rows: Indices, out: Floats) -> None:
    """Do ``out[:] = M[rows]``. The memory then fetches four rows at once."""
    last = len(rows) - 1
    for h in plain_range(0, len(rows), 4):
        p, q, r, s = four_rows(M, rows, h, len(rows))
        w, x, y, z = out[h], out[min(h + 1, last)], out[min(h + 2, last)], out[min(h + 3, last)]
        for t in range(len(p)):
            w[t], x[t], y[t], z[t] = p[t], q[t], r[t], s[t]
