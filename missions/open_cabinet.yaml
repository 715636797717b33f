description: Find a door, drawer or lid that was never seen before, and pull it open.
cell: cells/franka_stereo.yaml
scene: scenes/shut_cabinet.yaml
include: [library/furniture.yaml]

params:
  within: {type: any, default: null, description: "Which part: a region of the cell, or {box, pose}."}
  model: {type: text, default: compact, description: The affordance model.}
  pictures: {type: text, default: null, description: A folder for pictures of the affordance maps.}
  force: {type: force, default: null, description: "The most to use, if less than the arm allows."}

tree:
  - open_part: {within: =within, model: =model, pictures: =pictures, force: =force}
    as: part
  - log: "{part} stands open"
  - metric: {angle: =part.angle, distance: =part.distance}
