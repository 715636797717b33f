"""Generated shapes, each with a surface to draw and convex parts to collide."""
