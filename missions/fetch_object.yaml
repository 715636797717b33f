description: Find an object from across the room, servo up to it, grasp it and lift it.
cell: cells/husky_ur5.yaml
scene: scenes/carton_to_fetch.yaml

params:
  object: {type: any, default: carton, description: "A pose model's name or file."}
  lift: {type: length, default: 10 cm}

tree:
  retry: 5
  recover: {check: failure.code != "not_found"}    # one look all round is enough
  sequence:
    - search: {object: =object}
      as: target
    - race:
        - estimate_pose: {object: =object}
          as: target
          every: 100 ms
        - pbvs_approach: {target: =target, standoff: 25 cm, to_grasp: true}
          while: age(target) < 800 ms
    - object_at: {target: =target}
      as: thing
    - pick: {object: =thing, lift: =lift}      # the fingers' gap tells whether it is held
