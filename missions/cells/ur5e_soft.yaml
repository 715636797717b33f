# A UR5e for shaping soft objects. Two low cameras, one on each side, see under the hand.
version: 1
devices:
  arm:
    model: ur5e
    host: ${UR_HOST}
    pose: {rpy: [0, 0, 180 deg]}
    limits: {tool_speed: 25 cm/s, force: 100 N}
    poses:
      home: {joints: [0, -100 deg, 90 deg, -80 deg, -90 deg, 0]}
  gripper: {model: robotiq_2f85, on: arm}
  near_camera: {model: realsense_d435, pose: {xyz: [0.55, -0.5, 0.38], rpy: [-125 deg, 0, 0]}}
  far_camera: {model: realsense_d435, pose: {xyz: [0.55, 0.5, 0.38], rpy: [-125 deg, 0, 180 deg]}}
obstacles:
  table: {box: [1.5, 1.2, 0.04], pose: {xyz: [0.55, 0, -0.02]}}
