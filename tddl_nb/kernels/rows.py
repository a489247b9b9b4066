"""Products with chosen rows of a matrix. Four rows go together, to share their loads and stores."""

from typing import Any

from tddl_nb.kernels.jit import Floats, Indices, kernel, reordered_kernel
from tddl_nb.kernels.lines import LINE, line, prefetch
from tddl_nb.kernels.loops import plain_range
from tddl_nb.kernels.packs import store
from tddl_nb.kernels.vectors import natural


@kernel
def next_four(M: Any, h: int, k: int) -> tuple[Any, Any, Any, Any]:
    """Return ``M[h : h + 4]``. The last of the first ``k`` items fills any places left over."""
    i, j, last = natural(min(h + 1, k - 1)), natural(min(h + 2, k - 1)), natural(min(h + 3, k - 1))
    return M[h], M[i], M[j], M[last]


@kernel
def four_rows(M: Any, rows: Indices, h: int, k: int) -> tuple[Any, Any, Any, Any]:
    """Return ``M[rows[h : h + 4]]``, filled up in the same way."""
    p, q, r, s = next_four(rows, h, k)
    return M[natural(p)], M[natural(q)], M[natural(r)], M[natural(s)]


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
def add_four(out: Any, numbers: Any, rows: Any) -> None:
    """Do ``out += numbers @ rows`` for tuples of four, in the precision of ``out``."""
    real, (p, q, r, s) = out.dtype.type, rows
    w, x, y, z = real(numbers[0]), real(numbers[1]), real(numbers[2]), real(numbers[3])
    for t in range(len(out)):
        out[t] = out[t] + w * real(p[t]) + x * real(q[t]) + y * real(r[t]) + z * real(s[t])


@reordered_kernel
def dot_four(rows: Any, x: Floats) -> tuple[float, float, float, float]:
    """Return ``rows @ x`` for a tuple of four rows."""
    p, q, r, s = rows
    px = qx = rx = sx = 0.0
    for t in range(len(x)):
        px, qx, rx, sx = px + p[t] * x[t], qx + q[t] * x[t], rx + r[t] * x[t], sx + s[t] * x[t]
    return px, qx, rx, sx


@kernel
def mix_rows(M: Any, rows: Indices, a: Floats, k: int, out: Any) -> None:
    """Do ``out[:] = a[:k] @ M[rows[:k]]``, in the precision of ``out``."""
    for t in range(len(out)):
        out[t] = 0.0
    for h in plain_range(0, k, 4):
        add_four(out, four_numbers(a, h, k), four_rows(M, rows, h, k))


@kernel
def subtract_rows(M: Floats, a: Floats, k: int, out: Floats) -> None:
    """Do ``out -= a[:k] @ M[:k]``."""
    for h in plain_range(0, k, 4):
        w, x, y, z = four_numbers(a, h, k)
        add_four(out, (-w, -x, -y, -z), next_four(M, h, k))


@kernel
def multiply(M: Floats, x: Floats, out: Floats) -> None:
    """Do ``out[:len(M)] = M @ x``."""
    for h in plain_range(0, len(M), 4):
        for i, product in enumerate(dot_four(next_four(M, h, len(M)), x)):
            out[natural(min(h + i, len(M) - 1))] = product


@kernel
def copy_rows(M: Floats, rows: Indices, out: Floats) -> None:
    """Do ``out[:] = M[rows]``, and ask the memory for each row some time before its turn."""
    length, whole = M.shape[1], M.shape[1] // LINE * LINE
    for n in plain_range(len(rows)):
        row, later = M[natural(rows[n])], rows[min(n + 4, len(rows) - 1)] * length
        for t in plain_range(0, whole, LINE):
            prefetch(M, later + t)
            store(out[n], t, line(row, t))
        prefetch(M, later + length - 1)
        for t in plain_range(whole, length):
            out[n, t] = row[t]
