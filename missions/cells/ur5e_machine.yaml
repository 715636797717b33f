# A UR5e between a feeder and a bin, in front of a machine that is open on its side.
version: 1
devices:
  arm:
    model: ur5e
    host: ${UR_HOST}
    pose: {rpy: [0, 0, 180 deg]}
    limits: {tool_speed: 25 cm/s, force: 60 N}
    poses:
      home: {joints: [-30 deg, -100 deg, 125 deg, -115 deg, -90 deg, -30 deg]}
      clear: {xyz: [0.42, 0, 0.16], rpy: [180 deg, 0, 0]}      # out of the machine
      feeder: {xyz: [0.42, -0.12, 0.14], rpy: [180 deg, 0, 0]}  # these three: 6 cm above the grip
      vice: {xyz: [0.62, 0, 0.15], rpy: [180 deg, 0, 0]}
      bin: {xyz: [0.4, 0.14, 0.104], rpy: [180 deg, 0, 0]}
  gripper: {model: robotiq_2f85, on: arm}
  io:
    on: arm
    inputs: {door_open: 0, blank_ready: 1, clamped: 2, finished: 3}
    outputs:
      running: {pin: 0, on_stop: off}
      clamp: {pin: 1, on_stop: hold}
      feed: {pin: 2, on_stop: off}
      start: {pin: 3, on_stop: off}
pause_when: io.door_open
obstacles:
  table: {box: [1.4, 1.2, 0.04], pose: {xyz: [0.4, 0, -0.02]}}
  feeder: {box: [0.08, 0.08, 0.04], pose: {xyz: [0.42, -0.12, 0.02]}}
  vice: {box: [0.12, 0.12, 0.05], pose: {xyz: [0.62, 0, 0.025]}}
  machine_back: {box: [0.02, 0.62, 0.7], pose: {xyz: [0.9, 0, 0.35]}}
  machine_left: {box: [0.36, 0.02, 0.7], pose: {xyz: [0.72, 0.3, 0.35]}}
  machine_right: {box: [0.36, 0.02, 0.7], pose: {xyz: [0.72, -0.3, 0.35]}}
