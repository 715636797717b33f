import numpy as np

from sapwood.skills.following import Chatter


def test_chatter_is_a_force_that_reverses_and_not_noise_or_a_steady_load():
    chatter, x = Chatter(), np.array([1.0, 0, 0])
    assert not any(chatter.felt(newtons * x) for newtons in (2, -2, 2, 10, 12, 15, -1))
    assert chatter.felt(-10 * x)
    assert [chatter.felt(-10 * x) for _ in range(50)][-1] is False
