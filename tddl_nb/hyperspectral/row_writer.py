"""Putting the rows of an image in their places in a raw file."""

import os
from typing import BinaryIO

import numpy as np

from tddl_nb.hyperspectral.envi import STORED_AXES

CACHED_VALUES = 2**17  # that are put in the file's order at a time, so that they stay in the cache
#: bsq takes a write for each band, and short ones are slow. So rows are held back until they have
#: so many bytes in a band, or in all.
BAND_BYTES, HELD_BYTES = 2**18, 2**25


class RowWriter:
    """Uses plain writes, since a memory map would crash on a full disk."""

    def __init__(
        self, file: BinaryIO, shape: tuple[int, ...], dtype: np.dtype, interleave: str
    ) -> None:
        self.file, self.shape, self.dtype, self.by_band = file, shape, dtype, interleave == "bsq"
        axes, row_size = STORED_AXES[interleave], max(shape[1] * shape[2], 1)
        self._step = 1 + CACHED_VALUES // row_size
        held = min(BAND_BYTES * shape[2], HELD_BYTES)
        most = 1 + held // (row_size * dtype.itemsize) if self.by_band else self._step
        room = min(most, shape[0]), *shape[1:]
        self._stored = np.empty([room[axis] for axis in axes], dtype)
        self._rows = self._stored.transpose(np.argsort(axes))
        self.written = 0  # rows, of which the last may still be held back

    @np.errstate(invalid="ignore")
    def append(self, block: np.ndarray) -> None:
        block = block[..., None] if block.ndim == 2 else block
        if block.shape[1:] != self.shape[1:] or self.written + len(block) > self.shape[0]:
            raise ValueError(
                f"A block of shape {block.shape} does not fit an image of {self.shape}."
            )
        given, block = block, block if self.dtype.kind == "f" else block.astype(self.dtype)
        if block is not given and not np.array_equal(block, given):
            raise ValueError(f"{self.dtype.name} cannot hold these values. Pass dtype='float32'.")
        while len(block):
            held = self.written % len(self._rows)
            n = min(len(block), self._step, len(self._rows) - held)
            self._rows[held : held + n], block = block[:n], block[n:]
            self.written += n
            if held + n == len(self._rows) or self.written == self.shape[0]:
                self._write(held + n)
        if self.written == self.shape[0]:  # a full disk must show before any name changes
            self.file.flush()
            os.fsync(self.file.fileno())

    def _write(self, held: int) -> None:
        (n_rows, n_columns, _), first = self.shape, self.written - held
        if self.by_band:
            for band, plane in enumerate(self._stored):
                self.file.seek((band * n_rows + first) * n_columns * self.dtype.itemsize)
                self.file.write(plane[:held].data)
        else:
            self.file.write(self._stored[:held].data)
