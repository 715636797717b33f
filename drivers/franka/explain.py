"""Turns what libfranka raises into a cause and a fix."""

from __future__ import annotations

import franky

from sapwood.drivers.franka.link import CHECK_LINK

UNLOCK = "In Desk: release the stop button, unlock the joints, choose Execution and activate FCI."


def explain(error: Exception, host: str) -> tuple[str, str]:
    said = " ".join(str(error).removeprefix("libfranka: ").split()).rstrip(".!")
    if isinstance(error, franky.RealtimeException):
        return (
            f"this computer cannot run a 1 kHz control loop ({said})",
            "Boot a PREEMPT_RT kernel and allow your user real-time priority (`ulimit -r`).",
        )
    if isinstance(error, franky.IncompatibleVersionException):
        return (
            f"the robot at {host} speaks another protocol version ({said})",
            "Install the franky-control wheel that was built for the robot's system version.",
        )
    if isinstance(error, franky.ProtocolException):
        return f"what answers at {host} is not a Franka ({said})", "Check `host:`."
    if isinstance(error, franky.NetworkException):
        if "refused" in said:
            return f"{host} refused the connection", "Check `host:`, and activate FCI in Desk."
        return f"there is no link to {host} ({said})", f"Check `host:`. {CHECK_LINK}"
    if isinstance(error, franky.CommandException | franky.ControlException):
        return f"the robot refused a command ({said})", UNLOCK
    return f"{type(error).__name__}: {said}", ""
