description: The kitchen, with two targets hidden for a while, and two grasps that slip.
objects:
  cabinet:
    shape: cabinet
    size: [42 cm, {between: [40 cm, 45 cm]}, {between: [68 cm, 76 cm]}]
    parts: 1
    hinge: left
    shelves: 0
    marker:
      {id: 3, size: 12 cm, part: door_1, pose: {xyz: [-0.211, 0.07, 0.22], rpy: [90 deg, 0, -90 deg]}}
    pose:
      xyz: [{between: [3.15, 3.17]}, {between: [0.03, 0.07]}, 0.45]
      rpy: [0, 0, {between: [-3 deg, 3 deg]}]
  mug:
    shape: mug
    inside: cabinet
    pose:
      xyz: [{between: [-10 cm, -7 cm]}, {between: [-5 cm, 2 cm]}, 0]
      rpy: [0, 0, {between: [-180 deg, 180 deg]}]
  rack:
    shape: rack
    fixed: true
    pose:
      xyz: [{between: [2.98, 3.04]}, {between: [-0.5, -0.42]}, 0.45]
      rpy: [0, 0, {between: [130 deg, 230 deg]}]
  sponge:
    shape: {one_of: [box, cylinder, hemi_ellipsoid]}
    soft: {young: {between: [1 kPa, 10 kPa]}, pinned: -x}
    pose:
      xyz: [{between: [1.97, 2.03]}, {between: [-0.92, -0.89]}, 0.45]
      rpy: [0, 0, {between: [60 deg, 120 deg]}]
  bystander: {shape: box, size: [8 cm, 60 cm, 1.6], fixed: true, pose: {xyz: [2.8, 0.05, 0]}}
bases:
  base:
    start: {around: cabinet, distance: {between: [2.4, 3]}, bearing: {between: [155 deg, 185 deg]}}
    distance_drift: {between: [-2 %, 2 %]}
    heading_drift: {between: [-1.5 deg, 1.5 deg]}
events:
  - {at: 80 s, hide: bystander}
  - {at: 1 s, hide: mug}
  - {gripped: cabinet, after: 115 s, show: mug}
  - {gripped: mug, fault: grip_slip}
  - {gripped: sponge, after: 1 s, fault: grip_slip}
goal:
  - hanging: [mug, rack]
  - shaped: {object: sponge, held_for: 1 s, cameras: [bench_left, bench_right]}
  - closed: cabinet
  - released: cabinet
  - touches_only: [cabinet, mug, rack]
