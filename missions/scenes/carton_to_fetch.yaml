description: As carton_on_table, but the carton is to be lifted.
objects:
  table: {shape: box, size: [0.6, 0.9, 0.5], fixed: true, colour: brown, pose: {xyz: [3, 0, 0]}}
  target:
    shape: carton                # or your own, as in `mesh: drill.obj`
    pose:
      xyz: [{between: [2.85, 3.15]}, {between: [-0.3, 0.3]}, 0.5]
      rpy: [0, 0, {between: [-180 deg, 180 deg]}]
  clutter:
    shape: random
    count: 3
    pose: {xyz: [{between: [2.8, 3.2]}, {between: [-0.35, 0.35]}, 0.5]}
bases:
  base:
    start: {around: target, distance: {between: [2, 4]}}
    distance_drift: {between: [-2 %, 2 %]}
    heading_drift: {between: [-1.5 deg, 1.5 deg]}
cameras:
  wrist:
    latency: 60 ms
    mounting_error:
      xyz: [&shift {between: [-1 mm, 1 mm]}, *shift, *shift]
      rpy: [&turn {between: [-0.1 deg, 0.1 deg]}, *turn, *turn]
goal:
  - held: target
  - lifted: [target, 5 cm]
  - touches_only: [target]
