# A UR5e on a table, with a gripper, a wrist camera and a fixed camera. Parts lie at +x.
version: 1
devices:
  arm:
    model: ur5e
    host: ${UR_HOST}
    pose: {rpy: [0, 0, 180 deg]}   # at zero, a UR points along -x of its own base frame
    limits: {tool_speed: 25 cm/s, force: 60 N}
    poses:
      home: {joints: [0, -90 deg, 90 deg, -90 deg, -90 deg, 0]}
      look: {joints: [-22.3 deg, -114.6 deg, 58.6 deg, -42.3 deg, -86.6 deg, -22.1 deg]}
      bin: {xyz: [0.3, 0.35, 0.25], rpy: [180 deg, 0, 0]}
  gripper: {model: robotiq_2f85, on: arm}
  wrist:
    model: realsense_d435
    on: arm
    pose: {xyz: [0, -6 cm, 3 cm], rpy: [0, 0, 0]}
    resolution: [848, 480]
  overhead:
    model: realsense_d435
    pose: {xyz: [1.1, 0.1, 0.8], rpy: [-141 deg, 0, 90 deg]}
  io:
    on: arm
    inputs: {door_open: 0}
    outputs: {clamp: {pin: 1, on_stop: hold}}
pause_when: io.door_open
obstacles:
  table: {box: [1.2, 1.2, 0.04], pose: {xyz: [0.4, 0, -0.02]}}
