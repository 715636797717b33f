description: A loose sheet of tissue, and a rigid tube that is held above the table beside it.
objects:
  tissue:
    shape: tissue
    length: {between: [30 cm, 34 cm]}
    width: 12 cm
    height: {between: [10 mm, 14 mm]}
    soft: {young: {between: [1 kPa, 10 kPa]}}
    pose:
      xyz: [{between: [0.53, 0.57]}, {between: [-0.11, -0.09]}, 0]
      rpy: [0, 0, {between: [-10 deg, 10 deg]}]
  tube:
    shape: cylinder
    radius: {between: [20 mm, 25 mm]}
    height: 11 cm
    colour: white
    fixed: true
    pose:
      xyz: [{between: [0.51, 0.59]}, {between: [0.06, 0.1]}, {between: [0.24, 0.28]}]
      rpy: [{between: [85 deg, 95 deg]}, 0, {between: [-15 deg, 15 deg]}]
goal:
  - wrapped: {object: tissue, around: tube}
