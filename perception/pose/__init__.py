"""An object's pose from one colour image: learned models and printed markers."""
