description: A first run for a new cell, with planned moves, straight ones and the gripper.
cell: cells/ur5e_table.yaml            # any cell with one arm, a gripper and a `home` will do

params:
  reach: {type: length, default: 5 cm, min: 1 cm, max: 20 cm}

tree:
  - move_to: {target: home}
  - set: {start: =arm.pose}
  - move_to: {target: "=shifted(start, [0, reach, reach])"}
  - close_gripper
  - move_linear: {by: [0, 0, =-reach]}
    as: reached
  - open_gripper
  - move_to: {target: home}
  - metric: {position_error: "=distance(reached, shifted(start, [0, reach, 0]))"}
