import numpy as np

from tddl_nb.kernels.jit import kernel


def test_again_skips_the_choice_of_a_version_only_while_there_is_one():
    @kernel
    def first(a):
        return a[0]

    assert first(np.ones(1)) == 1 and first.again() is not first
    assert first.again()(np.full(1, 2.5)) == 2.5
    assert first(np.full(1, 3)) == 3 and first.again()(np.full(1, 4)) == 4
    assert first.again()(np.full(1, 2.5)) == 2.5
