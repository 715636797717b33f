# A UR5 on a Husky, in a kitchen with a low worktop ahead and a bench on the right. The world is the
# room: a camera in the ceiling locates the robot by the marker on its deck.
version: 1
devices:
  base:
    model: husky
    host: ${BASE_HOST}
    marker: {id: 0, size: 20 cm, pose: {xyz: [-0.22, 0, 0.391]}}
  arm:
    model: ur5
    on: base
    host: ${UR_HOST}
    pose: {xyz: [0.25, 0, 0.39], rpy: [0, 0, 180 deg]}
    limits: {tool_speed: 25 cm/s, force: 100 N}
    poses:
      home: {joints: [-20 deg, -130 deg, 82 deg, -42 deg, -90 deg, 0]}
  gripper: {model: robotiq_2f85, on: arm}
  wrist: {model: realsense_d435, on: arm, pose: {xyz: [0, -6 cm, 3 cm]}}
  ceiling: {model: realsense_d435, pose: {xyz: [1.9, 0.1, 2], rpy: [180 deg, 0, 0]}}
  bench_left: {model: realsense_d435, pose: {xyz: [2.5, -0.9, 0.83], rpy: [-125 deg, 0, 90 deg]}}
  bench_right: {model: realsense_d435, pose: {xyz: [1.5, -0.9, 0.83], rpy: [-125 deg, 0, -90 deg]}}
obstacles:
  worktop: {box: [0.6, 1.4, 0.45], pose: {xyz: [3.15, -0.1, 0.225]}}
  bench: {box: [1.1, 0.6, 0.45], pose: {xyz: [2, -1, 0.225]}}
regions:
  cupboard: {box: [0.6, 0.56, 0.75], pose: {xyz: [3.05, 0.05, 0.82]}}
  shelf: {box: [0.28, 0.3, 0.3], pose: {xyz: [3.1, 0.05, 0.6]}}
  drainer: {box: [0.45, 0.42, 0.42], pose: {xyz: [2.98, -0.47, 0.64]}}
