# A UR5 on a Husky, guided by a camera that is fixed over the back of a table. The camera locates
# the robot by the marker on its wrist, so the world is the room.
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
    limits: {tool_speed: 25 cm/s, force: 80 N}
    poses:
      home: {joints: [0, -110 deg, 110 deg, -90 deg, -90 deg, 0]}
    marker: {id: 0, size: 10 cm, pose: {xyz: [0, -8 cm, 7 cm], rpy: [90 deg, 0, 0]}}
  gripper: {model: robotiq_2f85, on: arm}
  room:
    model: realsense_d435
    pose: {xyz: [3.75, 0, 1.45], rpy: [-125 deg, 0, 90 deg]}
    resolution: [1280, 720]
obstacles:
  table: {box: [0.6, 0.9, 0.5], pose: {xyz: [3, 0, 0.25]}}
