description: A soft object, clamped at one end, and a shape that a hidden hand gave it.
objects:
  sponge:
    shape: {one_of: [box, cylinder, hemi_ellipsoid]}
    soft: {young: {between: [1 kPa, 10 kPa]}, pinned: -x}
    pose:
      xyz: [{between: [0.5, 0.6]}, {between: [-0.03, 0.03]}, 0]
      rpy: [0, 0, {between: [150 deg, 210 deg]}]
goal:
  - shaped: {object: sponge}
