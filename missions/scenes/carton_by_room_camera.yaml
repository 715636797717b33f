description: >-
  For the cell husky_ur5_room. The robot starts 2 to 4 m from the front of the table, with any
  heading. Its odometry is wrong from the start, and drifts.
objects:
  target:
    shape: carton
    pose:
      xyz: [{between: [2.85, 3.05]}, {between: [-0.2, 0.2]}, 0.5]
      rpy: [0, 0, {between: [-180 deg, 180 deg]}]
  clutter:
    shape: random
    count: 3
    pose: {xyz: [{between: [2.8, 3.2]}, {between: [-0.35, 0.35]}, 0.5]}
bases:
  base:
    start: {around: target, distance: {between: [2, 4]}, bearing: {between: [110 deg, 250 deg]}}
    start_error:
      xyz: [&off {between: [-5 cm, 5 cm]}, *off, 0]
      rpy: [0, 0, {between: [-1 deg, 1 deg]}]
    distance_drift: {between: [-2 %, 2 %]}
    heading_drift: {between: [-1.5 deg, 1.5 deg]}
cameras:
  room:
    latency: 60 ms
    mounting_error:
      xyz: [&shift {between: [-1 mm, 1 mm]}, *shift, *shift]
      rpy: [&turn {between: [-0.1 deg, 0.1 deg]}, *turn, *turn]
goal:
  - facing: {object: target}
  - touches_only: []
