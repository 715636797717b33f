"""Universal Robots arms and their digital I/O, through ur-rtde."""
