description: For `sapwood calibrate --sim`. The wrist camera is not quite where the cell says.
objects:
  board: {shape: board, fixed: true, pose: {xyz: [{between: [0.5, 0.56]}, 0.13, 0], rpy: [0, 0, 90 deg]}}
cameras:
  wrist:
    mounting_error:
      xyz: [&shift {between: [-15 mm, 15 mm]}, *shift, *shift]
      rpy: [&turn {between: [-3 deg, 3 deg]}, *turn, *turn]
events:
  - {every: 1 s, answer: yes}
