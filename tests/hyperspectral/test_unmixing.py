import tracemalloc

import dask.array as da
import numpy as np
import pytest
import rasterio
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat

from tddl_nb import is_exact
from tddl_nb.hyperspectral import Cube, Library, open_cube, open_library, unmix
from tddl_nb.hyperspectral import cube as cube_module
from tests.hyperspectral.files import AXES, save_envi, save_sli, snapshot

RNG = np.random.default_rng(0)
CENTRES = np.arange(400.0, 700, 10)
SPECTRA = RNG.uniform(0.1, 0.9, (4, len(CENTRES)))
TRUTH = RNG.dirichlet(np.ones(4), (7, 5))
PIXELS = TRUTH @ SPECTRA
LIBRARY = Library(SPECTRA, ["a", "b", "c", "d"], CENTRES)
MAP = "{UTM, 1, 1, 440720, 3751320, 60, 60, 11, North, WGS-84}"


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(cube_module, "BLOCK_VALUES", 300)


def scene(tmp_path, interleave="bil"):
    """Counts with a scale, a marker, a bad band, and a pixel that is empty."""
    counts = np.rint(PIXELS * 10000).astype(">i2")
    counts[..., 3], counts[0, 0], counts[6, 1, 5:9] = 30000, -9999, -9999
    fields = {"reflectance_scale_factor": 10000, "data_ignore_value": -9999, "map_info": MAP}
    fields |= {"wavelength": CENTRES, "bbl": (np.arange(30) != 3).astype(int)}
    return save_envi(tmp_path / "in", counts, interleave=interleave, **fields)


@pytest.mark.parametrize(
    ("lambda1", "options"),
    [(0, {}), (0.05, {}), (0.05, {"lambda2": 0.1}), (0, {"sum_to_one": True})],
)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_abundances_are_optimal(lambda1, options, dtype):
    rng = np.random.default_rng(1)
    spectra = rng.random((50, 30))
    pixels = (PIXELS + rng.normal(0, 0.05, PIXELS.shape)).astype(dtype)
    result = unmix(pixels, spectra, lambda1, **options)
    X, codes = pixels.reshape(-1, 30), result.abundances.reshape(-1, 50)
    assert is_exact(X, spectra, codes, lambda1, positive=True, **options).all()
    errors = pixels - result.abundances @ spectra
    assert_allclose(result.residual, np.sqrt((errors**2).mean(axis=2)), atol=1e-6)


def test_lists_of_pixels_keep_their_shape():
    assert_allclose(unmix(PIXELS[0], LIBRARY).abundances, TRUTH[0])
    assert_allclose(unmix(PIXELS[0, 0].tolist(), LIBRARY)["b"], TRUTH[0, 0, 1])
    assert_allclose(unmix(LIBRARY, LIBRARY).abundances, np.eye(4), atol=1e-9)


def test_missing_bands_and_empty_pixels():
    pixels = PIXELS.copy()
    pixels[np.random.default_rng(2).random(pixels.shape) < 0.03] = np.nan
    pixels[1, :, :20], pixels[2, 2, 4] = np.nan, np.inf
    pixels[3] = np.array([np.nan, 0, -0.005, 65535, -9999])[:, None]
    pixels[3, 4, 2] = np.nan
    before, expected = pixels.copy(), TRUTH.copy()
    expected[3] = np.nan
    result = unmix(pixels, LIBRARY)
    assert_allclose(result.abundances, expected)
    assert_array_equal(np.isnan(result.residual), np.isnan(expected[..., 0]))
    assert_array_equal(pixels, before)


def test_a_grey_pixel_counts_if_the_library_has_a_grey_spectrum():
    result = unmix(np.full(30, 0.25), np.vstack([SPECTRA, np.full(30, 0.5)]))
    assert_allclose(result.abundances, [0, 0, 0, 0, 0.5], atol=1e-9)


def test_gaps_in_the_library():
    spectra = np.vstack([SPECTRA, SPECTRA[0], np.linspace(0.1, 0.2, 30)])
    spectra[0, :8] = spectra[4, 10:20] = spectra[5, 12] = spectra[:, 29] = np.nan
    cube = Cube(PIXELS, CENTRES, good_bands=np.arange(8, 30))
    result = unmix(cube, Library(spectra, ["a", "b", "c", "d", "long", "short"], CENTRES))
    assert result.excluded == ["long"] and np.isnan(result["long"]).all()
    assert_array_equal(np.flatnonzero(result.bands_used), np.arange(8, 29))
    assert_allclose(result.abundances[..., :4], TRUTH)
    assert_allclose(result["short"], 0, atol=1e-9)


def test_bands_are_matched_by_wavelength_or_refused():
    backwards = Library(SPECTRA[:, ::-1], wavelengths=CENTRES[::-1] / 1000)
    assert_allclose(unmix(Cube(PIXELS, CENTRES), backwards).abundances, TRUTH, atol=1e-7)
    with pytest.raises(ValueError, match="30 bands and the data has 29.*wavelengths="):
        unmix(PIXELS[..., 1:], LIBRARY)
    with pytest.raises(ValueError, match="covers 0.*wavelength_units="):
        unmix(Cube(PIXELS, CENTRES + 1000), LIBRARY)
    with pytest.raises(ValueError, match="empty"):
        unmix(PIXELS, LIBRARY.search("z"))


@pytest.mark.parametrize("factor", [100, 10000, 1 / 100, 1 / 10000])
def test_other_units_are_refused(factor):
    with pytest.raises(ValueError, match="scale="):
        unmix(PIXELS * factor, LIBRARY)
    assert_allclose(unmix(PIXELS * factor, LIBRARY, check_scale=False).abundances, TRUTH * factor)


def test_units_are_checked_where_the_first_sample_finds_no_data():
    pixels = np.zeros((100, 2, 30))
    pixels[1, 0] = 10000 * PIXELS[0, 0]
    with pytest.raises(ValueError, match="scale="):
        unmix(pixels, LIBRARY)


@pytest.mark.parametrize("interleave", AXES)
def test_from_envi_to_envi(tmp_path, interleave):
    source = scene(tmp_path, interleave)
    before, expected = snapshot(tmp_path), TRUTH.copy()
    expected[0, 0] = np.nan
    result = unmix(source, LIBRARY, out=tmp_path / "out.hdr", interleave=interleave)
    assert isinstance(result.abundances, np.memmap)
    assert_allclose(result.abundances, expected, atol=1e-3)
    assert_allclose(result.residual, unmix(source, LIBRARY).residual, rtol=1e-6)
    assert_array_equal(open_cube(result.path).read(), result.abundances)
    for name, names in (("out.img", tuple("abcd")), ("out_residual.img", ("RMS residual",))):
        with rasterio.open(tmp_path / name) as image:
            assert (image.crs.to_epsg(), image.descriptions) == (32611, names)
            assert image.transform.to_gdal() == (440720, 60, 0, 3751320, 0, -60)
    assert before.items() < snapshot(tmp_path).items()


def test_no_input_is_overwritten(tmp_path):
    source, library = scene(tmp_path), save_sli(tmp_path / "lib", SPECTRA, list("abcd"))
    before = snapshot(tmp_path)
    for out in (source, library):
        with pytest.raises(ValueError, match="one of the inputs"):
            unmix(source, library, out=out)
    assert snapshot(tmp_path) == before


def test_a_write_that_the_system_refuses_leaves_the_earlier_output(tmp_path):
    resource = pytest.importorskip("resource")
    unmix(PIXELS, LIBRARY, out=tmp_path / "out.hdr")
    before, limits = snapshot(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            unmix(np.tile(PIXELS, (4, 1, 1)), LIBRARY, out=tmp_path / "out.hdr")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert snapshot(tmp_path) == before


def test_a_result_too_large_for_memory_is_refused():
    with pytest.raises(MemoryError, match="GB.*out="):
        unmix(np.broadcast_to(PIXELS[0, 0], (10**6, 10**6, 30)), LIBRARY)


def test_streaming_memory_does_not_grow_with_the_cube(tmp_path, monkeypatch):
    monkeypatch.setattr(cube_module, "BLOCK_VALUES", 30_000)
    monkeypatch.setattr("tddl_nb.hyperspectral.row_writer.HELD_BYTES", 30_000)
    peaks = []
    for repeats in (10, 10, 100):  # the first run also compiles
        source = save_envi(tmp_path / "in", np.tile(PIXELS, (repeats, 20, 1)).astype("f4"))
        tracemalloc.start()
        unmix(source, LIBRARY, out=tmp_path / "out.hdr", n_threads=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]


def test_dask_on_two_worker_processes(tmp_path):
    cube = open_cube(scene(tmp_path))
    local = unmix(cube, LIBRARY, sum_to_one=True)
    settings = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster, Client(cluster):
        array = cube.to_dask(rows_per_chunk=2)
        lazy = unmix(array, LIBRARY, sum_to_one=True)
        assert isinstance(lazy.abundances, da.Array) and lazy.abundances.numblocks[0] == 4
        assert_array_equal(array.compute(), cube.read())
        assert_allclose(lazy.abundances.compute(), local.abundances, atol=1e-10)
        assert_allclose(lazy.residual.compute(), local.residual, atol=1e-7)
        split_bands = unmix(da.from_array(PIXELS[0], chunks=(2, 7)), LIBRARY)
        assert_allclose(split_bands.abundances.compute(), TRUTH[0])


def test_dask_is_lazy_and_can_be_written(tmp_path):
    lazy = unmix(da.from_array(PIXELS * 10000, chunks=3), LIBRARY)
    with pytest.raises(ValueError, match="scale="):
        lazy.abundances.compute()
    array = Cube(PIXELS * 2, scale=2).to_dask(rows_per_chunk=3)
    assert_allclose(unmix(array, LIBRARY, out=tmp_path / "out").abundances, TRUTH, atol=1e-6)


def test_the_undeclared_fill_of_a_real_flight_line(data_file):
    cube = data_file("envi/aviris/ang20150422t163638_corr_v1e_img_4000-4010_550-560.hdr")
    result = unmix(cube, data_file("usgs/s06av95a_envi.sli"), 0.001)
    used = np.isin(result.names, result.excluded, invert=True)
    assert used.sum() > 591
    assert np.isnan(result.abundances[4:]).all() and np.isnan(result.abundances[..., ~used]).all()
    assert (result.abundances[:4, :, used] >= 0).all() and result.residual[:4].max() < 0.02


def test_jasper_ridge_needs_its_scale(data_file):
    path, truth = (data_file(f"jasper_ridge/{n}.mat") for n in ("jasperRidge2_R198", "Jasper_GT"))
    with pytest.raises(ValueError, match="scale="):
        unmix(path, truth, sum_to_one=True)
    result = unmix(open_cube(path, scale=5000), open_library(truth), sum_to_one=True)
    reference = loadmat(truth)["A"].T.reshape(100, 100, 4, order="F")
    assert np.sqrt(np.mean((result.abundances - reference) ** 2)) < 0.1
