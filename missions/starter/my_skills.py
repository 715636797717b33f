"""Your own skills. `sapwood skills --mission mission.yaml` lists them with the shipped ones."""

from sapwood.skills.api import Failure, Length, Seen, SensedObject, skill


@skill
def tallest(seen: Seen, at_most: Length = 0.25) -> SensedObject:
    """Choose the tallest of the objects that were seen.

    Args:
        seen: The result of `sense`.
        at_most: Leave alone anything taller than this.
    """
    fitting = [thing for thing in seen.objects if thing.height <= at_most]
    if not fitting:
        raise Failure("there is nothing to pick", code="nothing_seen")
    return max(fitting, key=lambda thing: thing.height)
