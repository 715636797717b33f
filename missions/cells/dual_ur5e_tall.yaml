# As dual_ur5e, with the cameras raised to see things that are held above the table.
version: 1
devices:
  left:
    model: ur5e
    host: ${LEFT_UR_HOST}
    pose: {xyz: [-0.1, 0, 0], rpy: [0, 0, 180 deg]}
    limits: {tool_speed: 25 cm/s, force: 100 N}
    poses:
      home: {joints: [0, -105 deg, 95 deg, -80 deg, -90 deg, 0]}
  left_gripper: {model: robotiq_2f85, on: left}
  right:
    model: ur5e
    host: ${RIGHT_UR_HOST}
    pose: {xyz: [1.2, 0, 0]}
    limits: {tool_speed: 25 cm/s, force: 100 N}
    poses:
      home: {joints: [0, -105 deg, 95 deg, -80 deg, -90 deg, 0]}
  right_gripper: {model: robotiq_2f85, on: right}
  near_camera: {model: realsense_d435, pose: {xyz: [0.55, -0.48, 0.48], rpy: [-121 deg, 0, 0]}}
  far_camera: {model: realsense_d435, pose: {xyz: [0.55, 0.48, 0.48], rpy: [-121 deg, 0, 180 deg]}}
obstacles:
  table: {box: [1.7, 1.2, 0.04], pose: {xyz: [0.55, 0, -0.02]}}
