description: A flap of tissue that is fixed along one side, and a plane across it.
objects:
  tissue:
    shape: tissue
    length: {between: [18 cm, 24 cm]}
    width: {between: [10 cm, 15 cm]}
    height: {between: [10 mm, 16 mm]}
    soft: {young: {between: [1 kPa, 10 kPa]}, pinned: -x}
    pose:
      xyz: [{between: [0.5, 0.6]}, {between: [-0.03, 0.03]}, 0]
      rpy: [0, 0, {between: [165 deg, 195 deg]}]
goal:
  - retracted: {object: tissue}
