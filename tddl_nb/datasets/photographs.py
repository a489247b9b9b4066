"""Two photographs, for learning atoms from image patches."""

import numpy as np
lazy from sklearn.datasets import load_sample_image

LUMA = np.array([299, 587, 114])  # thousandths of red, green and blue in grey (ITU-R BT.601)


def load_photographs() -> dict[str, np.ndarray]:
    """Return scikit-learn's two photographs in grey.

    To cut them into patches, use :func:`sklearn.feature_extraction.image.extract_patches_2d`.

    Returns
    -------
    dict of str to ndarray of shape (427, 640)
        ``"china"`` and ``"flower"``, with black 0 and white 1.

    Examples
    --------
    >>> from tddl_nb.datasets import load_photographs
    >>> load_photographs()["china"].shape
    (427, 640)
    """
    return {name: load_sample_image(f"{name}.jpg") @ LUMA / 255_000 for name in ("china", "flower")}
