description: Pinch a soft object with two arms, and bring it to the shape of a goal cloud.
cell: cells/dual_ur5e.yaml
scene: scenes/soft_object_two_hands.yaml
include: [library/shape_servoing.yaml]

params:
  goal: {type: file, default: null, description: A PLY or PCD file. A scene can draw one.}
  tolerance: {type: length, default: 4 mm}
  max_strain: {type: number, default: 3.0, description: 1 is to twice its length.}
  release: {type: bool, default: true, description: Let the object go slack after a failure.}
  method: {choices: [dense, classifier, random], default: dense}
  points: {type: list, of: point, default: null, description: Pinch here instead.}
  finish: {type: bool, default: true, description: Refine the networks' answers.}
  model: {type: text, default: compact}

tree:
  - find_soft_body:
    as: body
  - goal_from_cloud: {body: =body, file: =goal}
    as: shape
  - find_clamp: {body: =body, goal: =shape}
    as: body
  - select_manipulation_point:
      {body: =body, goal: =shape, method: =method, points: =points, refine: =finish, model: =model}
    as: pinches
  - grasp_soft_body: {body: =body, at: =pinches}
    as: body
  - servo_to_shape:
      body: =body
      goal: =shape
      tolerance: =tolerance
      max_strain: =max_strain
      release: =release
      finish: =finish
      model: =model
