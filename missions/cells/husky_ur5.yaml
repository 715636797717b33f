# A UR5 on a Husky, with a gripper and a wrist camera. The world is the base's odometry frame.
version: 1
devices:
  base:
    model: husky
    host: ${BASE_HOST}
  arm:
    model: ur5
    on: base
    host: ${UR_HOST}
    pose: {xyz: [0.25, 0, 0.39], rpy: [0, 0, 180 deg]}
    limits: {tool_speed: 25 cm/s, force: 80 N}   # a CB3 only estimates its force
    poses:
      home: {joints: [0, -110 deg, 110 deg, -90 deg, -90 deg, 0]}
  gripper: {model: robotiq_2f85, on: arm}
  wrist: {model: realsense_d435, on: arm, pose: {xyz: [0, -6 cm, 3 cm]}}
