# Plays the feeder, the machine and the operator for tend_machine. Its events follow the mission's
# outputs, so it serves behind the UR stand-in too.
objects:
  part:
    shape: cylinder
    radius: {between: [15 mm, 22 mm]}
    height: 6 cm
    density: 2700
    hidden: true
    pose: {xyz: [{between: [0.417, 0.423]}, {between: [-0.123, -0.117]}, 0.04]}
  bin: {shape: bin, size: [0.16, 0.18, 0.025], wall: 4 mm, fixed: true, pose: {xyz: [0.4, 0.14, 0]}}
events:
  # The feeder. One object plays every blank, so the last one leaves the bin as the next arrives.
  - {when: {feed: true}, after: 0.1 s, show: part}
  - {when: {feed: true}, after: 0.3 s, set_input: {blank_ready: true}}
  - {when: {feed: false}, set_input: {blank_ready: false}}
  # The machine
  - {when: {clamp: true}, after: 0.2 s, set_input: {clamped: true}}
  - {when: {clamp: false}, after: 0.2 s, set_input: {clamped: false}}
  - {when: {start: true}, after: {between: [0.5 s, 1 s]}, set_input: {finished: true}}
  - {when: {start: false}, set_input: {finished: false}}
  # Someone opens the door, and later the robot stops itself.
  - {when: {running: true}, after: {between: [1 s, 3 s]}, set_input: {door_open: true}}
  - {when: {running: true}, after: 4 s, set_input: {door_open: false}}
  - {when: {running: true}, after: {between: [6 s, 12 s]}, fault: protective_stop}
  # The operator
  - {at: 0 s, answer: yes}
  - {every: 1.5 s, operator: acknowledge}
goal:
  - inside: [part, bin]
  - upright: part
  - output: {running: false, clamp: false, start: false}
