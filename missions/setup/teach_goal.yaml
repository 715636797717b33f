description: Note the shape that the operator gives a soft object. `sapwood teach goal` runs this.
cell: ../cells/ur5e_soft.yaml

params:
  hands: {type: integer, default: 1, min: 0, max: 2, description: How many arms are guided.}
  first: {type: text}
  second: {type: text}

trees:
  pinch_by_hand:
    params:
      arm: {type: arm}
    tree:
      - open_gripper: {width: 35 mm}
      - guide: {prompt: "Sink the fingers into the object, and take your hands away from them."}
      - close_gripper: {must_hold: true}

  let_go_by_hand:
    params:
      arm: {type: arm}
    tree:
      - guide: {prompt: Guide the arm back until the object is slack.}
      - open_gripper: {width: 35 mm}

tree:
  - find_soft_body:
    as: body
  - {pinch_by_hand: {arm: =first}, if: hands >= 1}
  - {pinch_by_hand: {arm: =second}, if: hands == 2}
  - {guide: {arm: =first, prompt: Guide the arm until the shape is right.}, if: hands >= 1}
  - {guide: {arm: =second, prompt: Guide the other arm likewise.}, if: hands == 2}
  - ask: {question: "Is the object in its goal shape, with everyone out of view?", choices: [yes]}
  - sense_goal_shape: {body: =body}
    as: points
  - metric: {points: =points}
  - {let_go_by_hand: {arm: =second}, if: hands == 2}
  - {let_go_by_hand: {arm: =first}, if: hands >= 1}
