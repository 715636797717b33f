description: A carton goes round a table at 10 cm/s, and is hidden for three seconds.
objects:
  table: {shape: box, size: [0.6, 1.3, 0.5], fixed: true, colour: brown, pose: {xyz: [3, 0, 0]}}
  target:
    shape: carton
    fixed: true
    pose: {xyz: [2.8, 0, 0.5], rpy: [0, 0, {between: [-180 deg, 180 deg]}]}
events:
  - at: 0 s
    carry:
      object: target
      through: [[0.15, 0.4, 0], [0.3, 0, 0], [0.15, -0.4, 0]]
      speed: 10 cm/s
  - {at: 22 s, hide: target}
  - {at: 25 s, show: target}
bases:
  base:
    start:
      around: target
      distance: {between: [2, 2.5]}
      bearing: {between: [165 deg, 195 deg]}
      heading: {between: [-10 deg, 10 deg]}
    distance_drift: {between: [-2 %, 2 %]}
    heading_drift: {between: [-1.5 deg, 1.5 deg]}
cameras:
  wrist:
    latency: 60 ms
    mounting_error:
      xyz: [&shift {between: [-1 mm, 1 mm]}, *shift, *shift]
      rpy: [&turn {between: [-0.1 deg, 0.1 deg]}, *turn, *turn]
goal:
  - facing: {object: target, rms: 2 cm, during: 15 s}
  - touches_only: []
