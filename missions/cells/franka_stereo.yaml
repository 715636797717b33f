# An FR3 on a table, whose wrist camera is simulated as active stereo. Furniture stands round it.
version: 1
devices:
  arm:
    model: fr3
    host: ${FRANKA_HOST}
    limits: {tool_speed: 25 cm/s, force: 60 N}
    poses:
      home: {joints: [0, -45 deg, 0, -135 deg, 0, 90 deg, 45 deg]}
  gripper: {model: franka_hand, on: arm}
  wrist:
    model: realsense_d435
    on: arm
    pose: {xyz: [4.2 cm, -4.2 cm, 4 cm], rpy: [0, 0, 45 deg]}   # in front of the hand
    resolution: [848, 480]
    stereo: true
obstacles:
  table: {box: [1.6, 2.0, 0.04], pose: {xyz: [0.5, 0, -0.02]}}
