"""The two ways in which a step can go wrong while a mission runs."""


class Failure(Exception):
    """An outcome that the tree handles, such as a missed grasp.

    `code` is a short word that a `recover` node can test as `failure.code`.
    """

    def __init__(self, reason: str, code: str = "failed") -> None:
        super().__init__(reason, code)
        self.reason = reason
        self.code = code

    def __str__(self) -> str:
        return self.reason


class tolerating:  # It reads as `contextlib.suppress` does.
    """Ends its block quietly at a `Failure` with one of these codes."""

    def __init__(self, *codes: str) -> None:
        self._codes = codes

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: object, _traceback: object) -> bool:
        return isinstance(error, Failure) and error.code in self._codes


class DeviceFault(Exception):
    """A device cannot be trusted. The run ends, and no node can hide it."""

    def __init__(self, device: str, cause: str, fix: str = "") -> None:
        super().__init__(device, cause, fix)
        self.device = device
        self.cause = cause
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.device}: {self.cause}" + (f". {self.fix}" if self.fix else "")
