"""Generated things with doors, drawers and lids. Only `physics` needs MuJoCo."""
