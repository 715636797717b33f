"""Making category models, and the placement test that measures them."""
