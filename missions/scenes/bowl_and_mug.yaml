# A bowl and a mug that are drawn anew for each seed, each at any yaw.
objects:
  bowl:
    shape: bowl
    pose:
      xyz: [{between: [0.42, 0.6]}, {between: [-0.2, -0.1]}, 0]
      rpy: [0, 0, {between: [-180 deg, 180 deg]}]
  mug:
    shape: mug
    pose:
      xyz: [{between: [0.42, 0.6]}, {between: [0.17, 0.25]}, 0]
      rpy: [0, 0, {between: [-180 deg, 180 deg]}]
goal:
  - on: [bowl, mug]
  - {upright: bowl, within: 20 deg}
  - upright: mug
