import numpy as np
import pytest

from tddl_nb.hyperspectral import row_writer

ORDERS = {"bsq": (2, 0, 1), "bil": (0, 2, 1), "bip": (0, 1, 2)}


@pytest.mark.parametrize("interleave", ORDERS)
@pytest.mark.parametrize("cached, held", [(1, 1), (30, 200), (70, 100), (10**6, 10**6)])
@pytest.mark.parametrize("cuts", [[], [1, 1, 8], range(1, 11)])
def test_the_file_is_the_same_however_rows_come_and_go(
    interleave, cached, held, cuts, tmp_path, monkeypatch
):
    monkeypatch.setattr(row_writer, "CACHED_VALUES", cached)
    monkeypatch.setattr(row_writer, "HELD_BYTES", held)
    image = np.arange(165.0).reshape(11, 5, 3)
    with open(tmp_path / "raw", "wb") as file:
        writer = row_writer.RowWriter(file, image.shape, np.dtype("<f4"), interleave)
        for block in np.split(image, cuts):
            writer.append(block)
        found = (tmp_path / "raw").read_bytes()
    assert found == image.transpose(ORDERS[interleave]).astype("<f4").tobytes()
