description: For `sapwood calibrate --sim`. The fixed camera is not quite where the cell says.
objects:
  board: {shape: board, on: arm, pose: {xyz: [0, -19 cm, 21 cm], rpy: [-140 deg, 0, 180 deg]}}
cameras:
  overhead:
    mounting_error:
      xyz: [&shift {between: [-15 mm, 15 mm]}, *shift, *shift]
      rpy: [&turn {between: [-3 deg, 3 deg]}, *turn, *turn]
events:
  - {every: 1 s, answer: yes}
