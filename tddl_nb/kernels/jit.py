"""The one way in which kernels are compiled, and a disk cache that cannot go stale."""

import gc
import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core.registry import CPUDispatcher
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_SETTINGS = f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode()  # type: ignore[attr-defined]
_DIGEST = hashlib.sha256(_SOURCES + _SETTINGS).hexdigest()[:12]


class _Callee(CPUDispatcher):
    """A kernel as other kernels call it. A constant argument does not compile it once more."""

    def get_call_template(self, args: Any, kws: Any) -> Any:
        return super().get_call_template([types.unliteral(kind) for kind in args], kws)


class _Kernel(CPUDispatcher):
    """A kernel as Python calls it. Unpacking Python's arguments takes longer to compile than
    most kernels do, so other kernels are given a twin that cannot do that."""

    def compile(self, sig: Any) -> Any:
        """Compile without Python's searches for garbage, which would add a tenth to the time."""
        if collecting := gc.isenabled():
            gc.disable()
        try:
            return super().compile(sig)
        finally:
            if collecting:
                gc.enable()

    def again(self) -> Any:
        """Return what to call with arguments of types that the kernel has been given before.

        Numba takes microseconds to find the type of a workspace, only to choose among the
        compiled versions. With one version there is no choice.
        """
        only, *others = self.overloads.values()
        return self if others else only.entry_point  # type: ignore[attr-defined]

    @cached_property
    def _twin(self) -> _Callee:
        return _Callee(self.py_func, {}, self.targetoptions | {"no_cpython_wrapper": True})

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self._twin)


def _compile(function: Callable[..., Any], fastmath: set[str], inline: str = "never") -> Any:
    dispatcher = numba.njit(  # type: ignore[call-overload]
        function,
        nogil=True,  # threads come from a Python pool, which survives a fork; prange does not
        error_model="numpy",
        fastmath=fastmath,
        forceinline=True,
        inline=inline,
        no_cfunc_wrapper=True,
        _nrt=False,  # no allocation, and so no atomic reference count on every slice
    )
    dispatcher.__class__ = _Kernel
    # Numba names a cache file after the function, and notices edits to that function's own file
    # only. With a digest of all kernels in the name, an edited callee is noticed too.
    name = function.__qualname__
    function.__qualname__ = f"{name}-{_DIGEST}"
    with suppress(RuntimeError):  # no writable cache folder: compile in each process
        dispatcher.enable_caching()
    function.__qualname__ = name
    return dispatcher


def read_only(array: Floats) -> Floats:
    """Return a view that Numba takes for the same type, whether ``array`` is writable or not."""
    view = array.view()
    view.setflags(write=False)
    return view


#: ``numba.njit`` with this package's options. Multiplications and additions may be fused.
kernel = partial(_compile, fastmath={"contract"})

#: The same for a large part of one other kernel. It is compiled only there, which saves seconds.
kernel_part = partial(kernel, inline="always")

#: The same, but sums may also be reordered, which lets the compiler vectorise them.
reordered_kernel = partial(_compile, fastmath={"contract", "reassoc", "nsz"})
