# The furniture of shut_cabinet.yaml, with one door or drawer standing open.
objects:
  cabinet:
    shape: {one_of: [cabinet, drawers]}
    length: {between: [0.36, 0.48]}
    width: {between: [0.35, 0.8]}
    height: {between: [0.4, 0.75]}
    open: {between: [25 %, 70 %]}
    pose:
      xyz: [{between: [0.88, 0.96]}, {between: [-0.15, 0.15]}, 0]
      rpy: [0, 0, {between: [-15 deg, 15 deg]}]
goal:
  - closed: cabinet
  - released: cabinet
