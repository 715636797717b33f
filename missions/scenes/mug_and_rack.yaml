# A mug and a rack that are drawn anew for each seed, each at any yaw.
objects:
  mug:
    shape: mug
    pose:
      xyz: [{between: [0.42, 0.6]}, {between: [-0.2, -0.1]}, 0]
      rpy: [0, 0, {between: [-180 deg, 180 deg]}]
  rack:
    shape: rack
    fixed: true
    pose:
      xyz: [{between: [0.5, 0.62]}, {between: [0.17, 0.25]}, 0]
      rpy: [0, 0, {between: [-180 deg, 180 deg]}]
goal:
  - hanging: [mug, rack]
