import pytest
import torch

from sapwood.perception.networks.layers import perceptron
from sapwood.training import loop


def run(checkpoint, stop_at=None, offset=0.0):
    torch.manual_seed(0)
    network, losses = perceptron(3, 32, 32, 1), []

    def loss_of(rng):
        inputs = torch.tensor(rng.standard_normal((32, 3)), dtype=torch.float32)
        return (network(inputs) - inputs[:, :1].abs() + offset).square().mean()

    def progress(done, total, note):
        losses.append(note)
        if done == stop_at:
            raise KeyboardInterrupt

    loop.fit(network, loss_of, loop.Schedule(60, rate=0.03), checkpoint, progress)
    return network, losses


def test_a_resumed_run_ends_as_an_unbroken_one_does(tmp_path, monkeypatch):
    whole, _ = run(tmp_path / "whole")
    monkeypatch.setattr(loop, "SAVE_EVERY", 0.0)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "broken", stop_at=25)
    resumed, losses = run(tmp_path / "broken")
    assert len(losses) == 35
    assert resumed(torch.tensor([-1.5, 0.0, 0.0])).item() == pytest.approx(1.5, abs=0.2)
    assert all(map(torch.equal, whole.parameters(), resumed.parameters()))


def test_a_loss_that_is_not_finite_is_an_error(tmp_path):
    with pytest.raises(FloatingPointError, match="nan at step 0"):
        run(tmp_path / "checkpoint", offset=float("nan"))
    assert not list(tmp_path.iterdir())
