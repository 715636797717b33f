description: Find the doors, drawers and lids that stand open, and push them shut.
cell: cells/franka_stereo.yaml
scene: scenes/ajar_cabinet.yaml
include: [library/furniture.yaml]

params:
  within: {type: any, default: null, description: "Which part: a region of the cell, or {box, pose}."}
  model: {type: text, default: compact, description: The affordance model.}
  pictures: {type: text, default: null, description: A folder for pictures of the affordance maps.}
  force: {type: force, default: null, description: "The most to use, if less than the arm allows."}

tree:
  - close_parts: {within: =within, model: =model, pictures: =pictures, force: =force}
    as: closed
  - metric: {closed: =closed}
