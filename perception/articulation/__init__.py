"""Doors, drawers and lids: their faces, their joints, and where a hand can act on them."""
