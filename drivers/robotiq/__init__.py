"""The Robotiq 2F-85, through its URCap."""
