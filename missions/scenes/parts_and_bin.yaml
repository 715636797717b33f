# One part of random shape, size and colour, anywhere in front of the arm, and a bin beside it.
objects:
  part:
    shape: random
    pose:
      xyz: [{between: [0.4, 0.6]}, {between: [-0.2, 0.1]}, 0]
      rpy: [0, 0, {between: [-180 deg, 180 deg]}]
  bin: {shape: bin, fixed: true, pose: {xyz: [0.3, 0.35, 0]}}
goal:
  - {inside: [part, bin]}
