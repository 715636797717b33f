description: The loop that finds a known object and servos up to it.

trees:
  approach:                  # when it is lost on the way, the robot stops, searches and goes on
    params:
      object: {type: any, description: "A pose model's name or file, or a marker."}
      arm: {type: arm}
      camera: {type: camera, description: "The one on the arm, or else the only one."}
      standoff: {type: length, default: 30 cm}
      park: {type: pose, default: null}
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
            - pbvs_approach: {target: =target, standoff: =standoff, park: =park}
              while: age(target) < 800 ms
    result: =target
