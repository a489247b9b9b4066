import numba
import numpy as np
import pytest

from tddl_nb.kernels import lines, packs, padding
from tddl_nb.kernels.loops import plain_range
from tddl_nb.kernels.packs import WIDTH, find, largest, load, maximum, store, where_greater


def test_packs_act_like_arrays():
    @numba.njit
    def compute(a, b, out):
        x, y = load(a, 3), load(b, 0)
        store(out, 0, where_greater(x, 0.0, maximum(x, y) / 2, 1 - x * y + y))
        return find(x, largest(x))

    a, b = np.random.default_rng(0).normal(size=(2, WIDTH + 3))
    x, y, out = a[3:], b[:WIDTH], np.empty(WIDTH)
    x[[7, 20]] = 9.0
    assert compute(a, b, out) == 7
    np.testing.assert_allclose(out, np.where(x > 0, np.maximum(x, y) / 2, 1 - x * y + y))
    assert 0 <= compute(a * np.nan, b, out) < WIDTH


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int32])
def test_loads_and_gathers_convert_to_float64(dtype):
    @numba.njit
    def compute(a, indices, out):
        store(out, 0, packs.gather(a, indices))
        return packs.total(load(a, 1))

    a, out = np.arange(-50, 50).astype(dtype), np.empty(WIDTH)
    indices = np.random.default_rng(0).integers(100, size=WIDTH)
    assert compute(a, indices, out) == a[1 : WIDTH + 1].sum()
    np.testing.assert_array_equal(out, a[indices])


def test_bounds_checks_cover_packs():
    with pytest.raises(IndexError):
        numba.njit(boundscheck=True)(lambda a: largest(load(a, 1)))(np.zeros(WIDTH))


def test_padded_zeros_are_aligned():
    array = padding.padded_zeros(3, WIDTH + 1)
    assert array.shape == (3, 2 * WIDTH) and array.ctypes.data % 64 == 0 and not array.any()


def test_a_tagged_maximum_knows_its_index():
    @numba.njit
    def best(a):
        return packs.untagged(largest(packs.tagged(load(a, WIDTH), WIDTH)))

    a = np.random.default_rng(0).normal(size=2 * WIDTH)
    a[WIDTH + 5] = np.pi * 1e30
    assert best(a) == (pytest.approx(np.pi * 1e30, rel=1e-7), WIDTH + 5)


@pytest.mark.parametrize("position", [0, 2, 5, 9, 10])
def test_lines_act_like_arrays(position):
    @numba.njit
    def compute(a, position, out):
        x = lines.line_without(a, 2, position)
        store(
            out, 0, abs(x) + packs.size(lines.line(a, 1), position > 4) * lines.unit_line(position)
        )
        return packs.any_greater(x, 1.0), packs.any_greater(x, lines.zero_line())

    a, out = np.linspace(-1, 0.9, 12), np.empty(lines.LINE)
    assert compute(a, position, out) == (False, True)
    sizes = a[1:9] if position > 4 else abs(a[1:9])
    expected = abs(np.delete(a, position)[2:10]) + sizes * (np.arange(8) == position)
    np.testing.assert_allclose(out, expected)


@pytest.mark.parametrize(
    "bounds", [(0,), (5,), (3, 2), (2, 6), (1, 9, 4), (4, -1, -1), (-1, -1, -1)]
)
def test_a_plain_range_counts_like_a_range(bounds):
    @numba.njit
    def count(bounds):
        return [i for i in plain_range(*bounds)]

    assert count(bounds) == list(range(*bounds))
