description: 'A box with a marker on its front. Use it with --set "object={id: 3, size: 12 cm}".'
objects:
  table: {shape: box, size: [0.6, 0.9, 0.5], fixed: true, colour: brown, pose: {xyz: [3, 0, 0]}}
  target:
    shape: box
    size: [10 cm, 18 cm, 18 cm]
    marker: {id: 3, size: 12 cm, pose: {xyz: [-5 cm, 0, 9 cm], rpy: [90 deg, 0, -90 deg]}}
    pose:
      xyz: [{between: [2.85, 3.15]}, {between: [-0.3, 0.3]}, 0.5]
      rpy: [0, 0, {between: [-20 deg, 20 deg]}]
bases:
  base:
    start: {around: target, distance: {between: [2, 3]}, bearing: {between: [145 deg, 215 deg]}}
    distance_drift: {between: [-2 %, 2 %]}
    heading_drift: {between: [-1.5 deg, 1.5 deg]}
cameras:
  wrist: {latency: 60 ms}
goal:
  - facing: {object: target, marker: true}
  - touches_only: []
