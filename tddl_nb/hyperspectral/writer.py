"""Writing ENVI images a block of rows at a time, never leaving half of one."""

import errno
import math
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import DTypeLike
from spectral import spy_colors
from spectral.io.envi import envi_to_dtype

from tddl_nb.base.files import PathLike, destination, written_aside
from tddl_nb.hyperspectral.cube import Cube
from tddl_nb.hyperspectral.cube_files import as_cube
from tddl_nb.hyperspectral.envi import DATA_SUFFIXES, STORED_AXES, data_beside, header_beside
from tddl_nb.hyperspectral.header import format_header, format_list
from tddl_nb.hyperspectral.row_writer import RowWriter

OTHER_FORMATS = (".tif", ".tiff", ".png", ".jpg", ".npy", ".npz", ".mat", ".csv", ".nc", ".h5")
TYPE_CODES = {
    np.dtype(char): code for code, char in envi_to_dtype.items() if np.dtype(char).kind != "c"
}


def output_paths(out: PathLike) -> tuple[Path, Path]:
    """Return the header and the data file that ``out``, the name of either, stands for."""
    out = destination(out).absolute()
    suffix = out.suffix.lower()
    if suffix in OTHER_FORMATS:
        raise ValueError(
            f"Cannot write {out}: the output is ENVI, so end its name in .hdr or .img."
        )
    if suffix == ".hdr":
        has_data_suffix = Path(out.stem).suffix.lower() in DATA_SUFFIXES[1:]
        return out, out.with_suffix("" if has_data_suffix else ".img")
    stem = out.stem if suffix in DATA_SUFFIXES else out.name
    return out.with_name(f"{stem}.hdr"), out


@contextmanager
def envi_writer(
    out: PathLike,
    like: Cube,
    *,
    band_names: Sequence[object] | None = None,
    class_names: Sequence[object] | None = None,
    dtype: DTypeLike | None = None,
    interleave: str = "bsq",
    fields: Mapping[str, object] | None = None,
    sources: Sequence[Path] = (),
) -> Iterator[Callable[[np.ndarray], None]]:
    """Yield a function that appends a block of rows to an ENVI image.

    The image takes its final name when the ``with`` block ends with every row written. Until
    then, earlier output stays as it is.

    Parameters
    ----------
    out : path
        The header or the data file.
    like : Cube
        Gives the rows, columns and georeferencing. Its files are never overwritten.
    band_names : list of str, optional
        One a band. By default the image has the bands of ``like``, or one for a class map.
    class_names : list of str, optional
        Makes a class map, in which the value ``i`` has the name ``class_names[i]``.
    dtype : dtype, optional
        By default float32, and for a class map the smallest type that fits.
    interleave : {"bsq", "bil", "bip"}, optional
        The order of the numbers in the file.
    fields : dict, optional
        More header fields, already formatted.
    sources : list of Path, optional
        More files that must not be overwritten.
    """
    header_path, data_path = output_paths(out)
    header = dict(fields or {})
    n_bands = like.shape[2] if class_names is None else 1
    if band_names is not None:
        n_bands, header["band names"] = len(band_names), format_list(band_names)
    if class_names is not None:
        header |= _class_fields(class_names)
    if dtype is None:
        dtype = np.float32 if class_names is None else np.min_scalar_type(len(class_names) - 1)
    dtype, shape = np.dtype(dtype).newbyteorder("="), (*like.shape[:2], n_bands)
    header = _layout_fields(shape, dtype, interleave.lower()) | like.georeference | header
    _check_destination(header_path, data_path, (*like.sources, *sources))
    if (size := math.prod(shape) * dtype.itemsize) > (
        free := shutil.disk_usage(data_path.parent).free
    ):
        raise OSError(
            errno.ENOSPC,
            f"{data_path} needs {size / 1e9:,.1f} GB, and its disk has {free / 1e9:,.1f} GB free. "
            "Write to another disk, or make the result smaller.",
        )
    with _pair_written_aside(header_path, format_header(header), data_path) as file:
        rows = RowWriter(file, shape, dtype.newbyteorder("<"), interleave.lower())

        def append(block: np.ndarray) -> None:
            if class_names is not None and not 0 <= block.min() <= block.max() < len(class_names):
                raise ValueError(
                    f"A class has no name: class_names covers 0 to {len(class_names) - 1}, and the "
                    f"map holds {block.min():g} to {block.max():g}."
                )
            rows.append(block)

        yield append
        if rows.written != shape[0]:
            raise ValueError(f"Cannot write {out}: it got {rows.written} of {shape[0]} rows.")


def write_envi(
    out: PathLike,
    cube: Any,
    *,
    like: Cube | None = None,
    band_names: Sequence[object] | None = None,
    class_names: Sequence[object] | None = None,
    dtype: DTypeLike | None = None,
    interleave: str = "bsq",
) -> Path:
    """Write a cube, a map or a class map as an ENVI image, and return the header's path.

    The values are those of `Cube.read`, so the header has no scale factor. Wavelengths, bad bands
    and georeferencing are kept.

    Parameters
    ----------
    out : path
        The header or the data file.
    cube : Cube, or array of shape (rows, columns, bands) or (rows, columns)
        What to write.
    like : Cube, optional
        A cube of as many rows and columns, whose georeferencing to take.
    band_names : list of str, optional
        One name a band.
    class_names : list of str, optional
        Makes a class map, in which the value ``i`` has the name ``class_names[i]``.
    dtype : dtype, optional
        By default float32. An integer type is refused unless it holds every value exactly.
    interleave : {"bsq", "bil", "bip"}, optional
        The order of the numbers in the file.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     header = write_envi(f"{folder}/scene.hdr", Cube(np.ones((4, 5, 2)), [650, 850]))
    ...     as_cube(header)
    <Cube: 4 x 5, 2 bands (2 good), 650-850 nm>
    """
    is_map = not isinstance(cube, Cube) and np.ndim(cube) == 2
    cube = as_cube(np.asanyarray(cube)[..., None] if is_map else cube)
    like = cube if like is None else like
    if like.shape[:2] != cube.shape[:2]:
        raise ValueError(f"like= has {like.shape[:2]} pixels, and the image has {cube.shape[:2]}.")
    class_names = cube.class_names if class_names is None else class_names
    fields: dict[str, object] = {}
    if cube.wavelengths is not None:
        fields |= {"wavelength units": "Nanometers", "wavelength": format_list(cube.wavelengths)}
    if cube.fwhm is not None:
        fields["fwhm"] = format_list(cube.fwhm)
    if not cube.good_bands.all():
        fields["bbl"] = format_list(cube.good_bands.astype(int))
    if band_names is None:
        band_names = cube.band_names or [f"Band {band + 1}" for band in range(cube.shape[2])]
    with envi_writer(
        out,
        like,
        band_names=band_names,
        class_names=class_names,
        dtype=dtype,
        interleave=interleave,
        fields=fields,
        sources=cube.sources,
    ) as append:
        for block in cube.blocks(description="Writing"):
            append(block.data if class_names is None else np.nan_to_num(block.data))
    return output_paths(out)[0]


def _layout_fields(shape: tuple[int, ...], dtype: np.dtype, interleave: str) -> dict[str, Any]:
    if interleave not in STORED_AXES:
        raise ValueError(f"interleave must be 'bsq', 'bil' or 'bip', not {interleave!r}.")
    if dtype not in TYPE_CODES:
        raise ValueError(f"dtype must be one of {', '.join(map(str, TYPE_CODES))}, not {dtype}.")
    return {
        "samples": shape[1],
        "lines": shape[0],
        "bands": shape[2],
        "header offset": 0,
        "file type": "ENVI Standard",
        "data type": TYPE_CODES[dtype],
        "interleave": interleave,
        "byte order": 0,
    } | ({"data ignore value": "NaN"} if dtype.kind == "f" else {})


def _class_fields(names: Sequence[object]) -> dict[str, object]:
    colours = np.vstack([spy_colors[:1], np.resize(spy_colors[1:], (len(names) - 1, 3))])
    return {
        "file type": "ENVI Classification",
        "classes": len(names),
        "class names": format_list(names),
        "class lookup": format_list(colours.ravel()),
    }


def _check_destination(header_path: Path, data_path: Path, sources: Sequence[Path]) -> None:
    """Refuse names that would replace an input, or part a file from its header."""
    for path in (header_path, data_path):
        if path.is_dir():
            raise IsADirectoryError(f"Cannot write {path}: it is a folder.")
        if path.exists() and any(s.exists() and path.samefile(s) for s in sources):
            raise ValueError(f"Cannot write {path}: it is one of the inputs. Choose another name.")
    others = [path for path in data_beside(header_path) if path != data_path]
    if (found := header_beside(data_path)) and found.name.lower() != header_path.name.lower():
        others.append(found)
    if others:
        raise ValueError(
            f"Cannot write {data_path}: {others[0].name} would be taken for a part of it. Choose "
            "another name."
        )


@contextmanager
def _pair_written_aside(header_path: Path, text: str, data_path: Path) -> Iterator[BinaryIO]:
    """Yield the data file to write, and then give both files their names.

    Two files cannot be renamed in one step. So the earlier pair first steps aside, header first,
    and the new header comes last: a header never lies beside data that it does not describe.
    """
    header = text.encode()
    with ExitStack() as on_failure:
        moved = []
        with written_aside(header_path) as new_header, written_aside(data_path) as new_data:
            new_header.write_bytes(header)
            with open(new_data, "wb") as file:
                yield file
            if not header_path.exists() or header_path.read_bytes() != header:
                for path in filter(Path.exists, (header_path, data_path)):
                    moved.append(path.replace(path.with_name(f"{path.name}.previous")))
                    on_failure.callback(moved[-1].replace, path)
        on_failure.pop_all()
    # GDAL's notes on the earlier image would override the new names and statistics.
    for path in (*moved, data_path.with_name(f"{data_path.name}.aux.xml")):
        path.unlink(missing_ok=True)
