description: Find an object from across the room, servo up to it, grasp it and lift it.
cell: cells/husky_ur5.yaml
scene: scenes/carton_to_fetch.yaml

params:
  object: {type: any, default: carton, description: "A pose model's name or file, or a marker."}
  arm: {type: arm}
  camera: {type: camera, description: "The one on the arm, or else the only one."}
  lift: {type: length, default: 10 cm}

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
        - pbvs_approach: {target: =target, standoff: 25 cm, to_grasp: true}
          while: age(target) < 800 ms
    - fallback:
        - object_at: {target: =target}         # a model has the object's mesh
          as: thing
        - - sense: {near: =target.centre}      # a marker has none, so depth gives the shape
            as: seen
          - check: len(seen.objects) > 0
          - set: {thing: "=seen.objects[0]"}
    - pick: {object: =thing, lift: =lift}      # the fingers' gap tells whether it is held
