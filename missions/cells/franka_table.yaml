# An FR3 on a table. Its devices and poses have the same names as those in ur5e_table.yaml.
version: 1
devices:
  arm:
    model: fr3
    host: ${FRANKA_HOST}
    limits: {tool_speed: 25 cm/s, force: 60 N}
    poses:
      home: {joints: [0, -20 deg, 0, -135 deg, 0, 115 deg, 45 deg]}
      look: {joints: [0, -20 deg, 0, -109 deg, 0, 89 deg, 45 deg]}
      bin: {xyz: [0.3, 0.35, 0.25], rpy: [180 deg, 0, 0]}
  gripper: {model: franka_hand, on: arm}
  wrist:
    model: realsense_d435
    on: arm
    pose: {xyz: [4.2 cm, -4.2 cm, 4 cm], rpy: [0, 0, 45 deg]}   # in front of the hand
    resolution: [848, 480]
  overhead:
    model: realsense_d435
    pose: {xyz: [1.1, 0.1, 0.8], rpy: [-141 deg, 0, 90 deg]}
obstacles:
  table: {box: [1.2, 1.2, 0.04], pose: {xyz: [0.4, 0, -0.02]}}
