"""Turning what a person showed into a demonstration."""

from sapwood.perception.warp.demonstration import Demonstration
from sapwood.perception.warp.found import FoundShape
from sapwood.skills.api import Length, Pose, offload, skill
from sapwood.skills.transferring import TRANSFER


@skill(loads=TRANSFER)
async def make_demonstration(
    child: FoundShape,
    parent: FoundShape,
    grasp: Pose,
    width: Length,
    approach: Pose,
    release: Pose,
) -> Demonstration:
    """Join two shapes and three tool poses into a demonstration, and check that it replays.

    Fails with `no_grasp`, `no_placement`, `unknown_yaw` or `bad_demonstration` if it could not be
    transferred even to its own objects.

    Args:
        child: The object that was moved, as `find_shape` found it beforehand.
        parent: What it was placed on or in.
        grasp: Where the fingers closed.
        width: Of the gripper, closed on the child.
        approach: From where a straight move brought the child into place.
        release: Where the fingers opened.
    """
    shown = Demonstration(child.sighting(), parent.sighting(), grasp, approach, release, width)
    await offload(_replay, shown)
    return shown


def _replay(shown: Demonstration) -> None:
    from sapwood.perception.warp.grasp_transfer import transfer_grasp
    from sapwood.perception.warp.placement_transfer import transfer_placement

    transfer_grasp(shown, shown.child.fit)
    transfer_placement(shown, shown.child.fit, shown.parent.fit, limit=1)
