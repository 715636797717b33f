description: Find an object from across the room, and servo the base and arm until the tool faces it.
cell: cells/husky_ur5.yaml
scene: scenes/carton_on_table.yaml

params:
  object: {type: any, default: carton, description: "A pose model's name or file, or a marker."}
  arm: {type: arm}
  camera: {type: camera, description: "The one on the arm, or else the only one."}
  standoff: {type: length, default: 30 cm, min: 10 cm, max: 1 m}

tree:
  retry: 5
  recover:                 # one look all round is enough, and so is one bump
    check: failure.code not in ['not_found', 'force_limit']
  sequence:
    - search: {object: =object}
      as: target
    - race:
        - estimate_pose: {object: =object}
          as: target
          every: 100 ms
        - pbvs_approach: {target: =target, standoff: =standoff}
          while: age(target) < 800 ms
