"""Shape servoing from sensed points: a soft body's model, its goals and the moves towards them."""
