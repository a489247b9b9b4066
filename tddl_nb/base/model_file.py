"""The saved-model format: a ZIP file of one JSON document and NumPy arrays, with no pickle."""

import io
import json
import math
import os
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
lazy from sklearn.utils.validation import check_is_fitted

from tddl_nb import __version__
from tddl_nb.base.files import PathLike, written_aside

FORMAT = "tddl_nb model"
VERSION = 1
MANIFEST = "model.json"
MERSENNE_WORDS = 624  # the length of a RandomState's key


class ModelFileError(ValueError):
    """A file is damaged, is not a saved model, or was written by a newer release."""


class Saveable:
    """Gives an estimator ``save``: its arguments, and its attributes that end in ``_``."""

    #: For each attribute that a fitted model must have, its type.
    _fitted: dict[str, Any] = {}

    def save(self, path: PathLike) -> None:
        """Write the fitted model to one file, which :func:`~tddl_nb.load` reads.

        The file is written aside and renamed, so an earlier one is never half overwritten.
        """
        check_is_fitted(self, list(self._fitted))
        write_model(path, {"model": self})

    def _check_loaded(self) -> None:
        """Raise if the attributes that were read cannot be those of a fitted model."""
        for name, kind in self._fitted.items():
            if not isinstance(getattr(self, name, None), kind):
                raise ValueError(f"{name} is missing or of the wrong type")
        names = getattr(self, "feature_names_in_", [])
        if np.ndim(names) != 1 or not all(isinstance(name, str) for name in names):
            raise ValueError("feature_names_in_ is not a list of names")


def write_model(path: PathLike, content: dict[str, Any]) -> None:
    """Write the values of ``content``, which may be estimators, arrays and plain data."""
    arrays: list[Any] = []
    manifest = {"format": FORMAT, "version": VERSION, "release": __version__}
    manifest |= {key: _encode(value, arrays) for key, value in content.items()}
    with written_aside(path) as aside, zipfile.ZipFile(aside, "w") as archive:
        # A ZipInfo has a fixed date, so that equal models make equal files.
        archive.writestr(zipfile.ZipInfo(MANIFEST), json.dumps(manifest, indent=1, allow_nan=False))
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read_model(path: PathLike, find_class: Callable[[str], Any]) -> dict[str, Any]:
    """Read what ``write_model`` wrote. ``find_class`` gives the estimator class for a name."""
    with open(Path(path).expanduser(), "rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            manifest = json.loads(_member(archive, MANIFEST))
            if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
                raise ValueError("it has another format")
            _require_known_version(manifest, path)
            content = {key: _decode(node, archive, find_class) for key, node in manifest.items()}
            if not isinstance(content.get("model"), Saveable):
                raise ValueError("it holds no estimator")
            return content
        except ModelFileError:
            raise
        except Exception as error:  # zipfile, json and NumPy each have several kinds
            cause = str(error).rstrip(".") or type(error).__name__
            raise ModelFileError(
                f"{path} is damaged or is not a saved tddl_nb model: {cause}."
            ) from error


def _require_known_version(manifest: dict[str, Any], path: PathLike) -> None:
    version = manifest.get("version")
    if type(version) is not int or version < 1:
        raise ValueError(f"its format version is {version!r}")
    if version > VERSION:
        raise ModelFileError(
            f"{path} has format version {version}, from tddl_nb {manifest.get('release')}, and "
            f"this release reads up to version {VERSION}. Upgrade tddl_nb to open it."
        )


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    """Return a member whose checksum is right. Being stored, it is no larger than the file."""
    if name not in archive.namelist():
        raise ValueError(f"it has no {name}")
    if archive.getinfo(name).compress_type != zipfile.ZIP_STORED:
        raise ValueError(f"its {name} is compressed")
    return archive.read(name)


def _array(archive: zipfile.ZipFile, name: str) -> Any:
    array = np.lib.format.read_array(io.BytesIO(_member(archive, name)), allow_pickle=False)
    if array.dtype.kind in "cV":
        raise ValueError(f"its {name} has the type {array.dtype}")
    return array


def _decode(node: Any, archive: zipfile.ZipFile, find_class: Callable[[str], Any]) -> Any:
    def decode(part: Any) -> Any:
        return _decode(part, archive, find_class)

    match node:
        case None | bool() | int() | float() | str():
            return node
        case list():
            return [decode(item) for item in node]
        case {"float": "nan" | "inf" | "-inf" as text}:
            return float(text)
        case {"tuple": list(items)}:
            return tuple(decode(items))
        case {"dict": list(pairs)}:
            return dict(decode(pairs))
        case {"array": str(name)}:
            return _array(archive, name)
        case {"objects": list(items), "shape": list(shape)}:
            return np.fromiter(decode(items), object).reshape(shape)
        case {"random_state": [key, int(at), has_gauss, gauss]} if 0 <= at <= MERSENNE_WORDS:
            generator = np.random.RandomState()
            generator.set_state(("MT19937", decode(key), at, has_gauss, gauss))
            return generator
        case {"estimator": str(name), "arguments": dict(arguments), "fitted": dict(fitted)}:
            model = find_class(name)(**{key: decode(item) for key, item in arguments.items()})
            vars(model).update({key: decode(fitted[key]) for key in fitted if _is_fitted(key)})
            model._check_loaded()
            if "output" in node:
                model._sklearn_output_config = {"transform": str(node["output"])}
            return model
    raise ValueError("it holds a value of an unknown kind")


def _is_fitted(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _encode(value: Any, arrays: list[Any]) -> Any:
    match value:
        case float() | np.floating():
            return float(value) if math.isfinite(value) else {"float": str(float(value))}
        case np.bool_() | np.integer():
            return value.item()
        case None | bool() | int() | str():
            return value
        case os.PathLike():
            return os.fspath(value)
        case list() | range():
            return [_encode(item, arrays) for item in value]
        case tuple():
            return {"tuple": _encode(list(value), arrays)}
        case dict():
            return {"dict": _encode([list(pair) for pair in value.items()], arrays)}
        case np.random.RandomState():
            if (kind := value.get_state(legacy=False)["bit_generator"]) != "MT19937":
                raise TypeError(f"A RandomState of {kind} cannot be saved. Use an integer seed.")
            return {"random_state": _encode(list(value.get_state())[1:], arrays)}
        case Saveable():
            return _encode_estimator(value, arrays)
    if not hasattr(value, "__array__") or isinstance(value, np.generic):
        raise TypeError(f"A value of type {type(value).__name__} cannot be saved in a model file.")
    array = np.asarray(value)
    if array.dtype.kind in "OT":  # NumPy would pickle these
        return {"objects": _encode(array.ravel().tolist(), arrays), "shape": list(array.shape)}
    arrays.append(array)
    return {"array": f"{len(arrays) - 1}.npy"}


def _encode_estimator(model: Any, arrays: list[Any]) -> dict[str, Any]:
    """A file holds no code, so a user's subclass is saved as the class that it extends."""
    ours: Any = next(c for c in type(model).__mro__ if c.__module__.startswith("tddl_nb."))
    node = {
        "estimator": ours.__name__,
        "arguments": {key: _encode(getattr(model, key), arrays) for key in ours._get_param_names()},
        "fitted": {k: _encode(v, arrays) for k, v in sorted(vars(model).items()) if _is_fitted(k)},
    }
    output = getattr(model, "_sklearn_output_config", {}).get("transform")  # from set_output
    return node if output is None else node | {"output": output}
