# A bottle and a box that are drawn anew for each seed, each at any yaw.
objects:
  bottle:
    shape: bottle
    pose:
      xyz: [{between: [0.42, 0.6]}, {between: [-0.2, -0.1]}, 0]
      rpy: [0, 0, {between: [-180 deg, 180 deg]}]
  box:
    shape: open_box
    pose:
      xyz: [{between: [0.42, 0.6]}, {between: [0.17, 0.25]}, 0]
      rpy: [0, 0, {between: [-180 deg, 180 deg]}]
goal:
  - inside: [bottle, box]
  - {upright: bottle, within: 15 deg}
