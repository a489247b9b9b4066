"""Adding a batch of signals ``x`` and codes ``a`` to the means of ``a a^T`` and ``a x^T``."""

from tddl_nb.kernels.jit import Floats, Indices, kernel
from tddl_nb.kernels.lines import LINE, prefetch
from tddl_nb.kernels.loops import plain_range
from tddl_nb.kernels.packs import WIDTH, load, store
from tddl_nb.kernels.vectors import add_multiple, natural

Sparse = tuple[Indices, Indices, Floats]  # compressed rows: their starts, columns and values


@kernel
def transpose(codes: Sparse, uses: Sparse) -> None:
    """Write the transpose of ``codes``. Its starts must be zeros, with one to spare at the end."""
    (starts, atoms, values), (places, signals, coefficients) = codes, uses
    for i in plain_range(starts[-1]):
        places[natural(atoms[i]) + 2] += 1
    for j in plain_range(2, len(places)):
        places[j] += places[j - 1]
    for n in plain_range(len(starts) - 1):
        for i in plain_range(starts[n], starts[n + 1]):
            following = natural(atoms[i]) + 1  # whose start is right once this row is filled
            at = natural(places[following])
            signals[at], coefficients[at], places[following] = n, values[i], at + 1


@kernel
def fetch_pack(M: Floats, row: int, n_rows: int, start: int) -> None:
    """Ask the memory for one pack of some rows, which lie too far apart for it to guess."""
    for n in plain_range(row, row + n_rows):
        for t in range(0, WIDTH, LINE):
            prefetch(M, n * M.shape[1] + start + t)


@kernel
def add_batch(
    X: Floats,
    codes: Sparse,
    uses: Sparse,
    kept: float,
    weight: float,
    A: Floats,
    B: Floats,
    first: int,
    last: int,
) -> None:
    """In some rows, multiply by ``kept`` and add ``weight`` times each ``a a^T`` and ``a x^T``."""
    (starts, atoms, values), (places, signals, coefficients) = codes, uses
    whole, pace = X.shape[1] // WIDTH * WIDTH, (len(X) + last - first - 1) // (last - first)
    for start in plain_range(0, whole, WIDTH):  # one pack of all the signals stays in the cache
        for j in plain_range(first, last):
            fetch_pack(X, (j - first) * pace, pace, start + WIDTH)
            fetch_pack(B, j, 1, start + WIDTH)
            sums = kept * load(B[j], start)
            for at in plain_range(places[j], places[j + 1]):
                sums = sums + weight * coefficients[at] * load(X[natural(signals[at])], start)
            store(B[j], start, sums)

    for j in plain_range(first, last):
        row, rest = A[j], B[j, whole:]
        for part in (row, rest):
            for t in range(len(part)):
                part[t] *= kept
        for at in plain_range(places[j], places[j + 1]):
            n, share = natural(signals[at]), weight * coefficients[at]
            add_multiple(rest, share, X[n, whole:], len(rest))
            for i in plain_range(starts[n], starts[n + 1]):
                row[natural(atoms[i])] += share * values[i]
