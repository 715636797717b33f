"""Where results that are slow to compute are kept. Anything in it may be deleted."""

import os
from pathlib import Path


def cache_folder() -> Path:
    import platformdirs

    return Path(os.environ.get("SAPWOOD_CACHE") or platformdirs.user_cache_path("sapwood"))
