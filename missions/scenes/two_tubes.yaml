description: Two soft tubes, each clamped at its outer end, and an arch from clamp to clamp.
objects:
  left_tube:
    <<: &tube
      shape: tube
      length: 24 cm
      radius: 2 cm
      soft: {young: {between: [1 kPa, 10 kPa]}, pinned: -x}
    pose:
      xyz: [{between: [0.405, 0.42]}, {between: [-0.04, 0.02]}, 0]
      rpy: [0, 0, {between: [40 deg, 70 deg]}]
  right_tube:
    <<: *tube
    colour: orange
    pose:
      xyz: [{between: [0.68, 0.695]}, {between: [-0.04, 0.02]}, 0]
      rpy: [0, 0, {between: [110 deg, 140 deg]}]
goal:
  - connected: {tubes: [left_tube, right_tube]}
