"""Sapwood's optional extras: what is missing of one, and how to get it."""

import re
from importlib import metadata


def _requirements(extra: str) -> dict[str, str]:
    """Each distribution that the extra needs, with its versions."""
    marker = re.compile(rf"""extra *== *["']{re.escape(extra)}["']""")
    lines = [line for line in metadata.requires("sapwood") or () if marker.search(line)]
    return {re.split(r"[^\w.-]", line)[0]: line.partition(";")[0].strip() for line in lines}


def missing_from_extra(extra: str) -> list[str]:
    """The distributions that the extra needs and that are not installed."""
    return [name for name in _requirements(extra) if not any(metadata.distributions(name=name))]


def how_to_install(extra: str) -> str:
    """Names the libraries, since Sapwood itself may have come from a clone, a wheel or a URL."""
    wanted = " ".join(f'"{requirement}"' for requirement in _requirements(extra).values())
    return f"Run `pip install {wanted}`." if wanted else "Install it with pip."
