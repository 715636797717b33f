from sapwood.drivers.ur.outputs import Outputs


class SlowController:
    """Reads its one register only when told to."""

    bits, register = 0b1101, None

    def setStandardDigitalOut(self, pin, value):
        self.register = pin, value

    setConfigurableDigitalOut = setToolDigitalOut = None

    def getActualDigitalOutputBits(self):
        return self.bits

    def cycle(self):
        pin, value = self.register
        self.bits = self.bits & ~(1 << pin) | value << pin


def test_no_write_is_lost_under_the_next():
    controller = SlowController()
    outputs = Outputs(controller, controller)
    wanted = {"0": (False, 1), "1": (True, 2), "3": (False, 3)}
    for _ in wanted:
        assert not any(outputs.step(wanted) for _ in range(5))
        controller.cycle()
    assert outputs.step(wanted)
    assert (controller.bits, outputs.written) == (0b0110, {"0": 1, "1": 2, "3": 3})
