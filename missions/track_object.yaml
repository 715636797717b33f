description: Follow a moving object. If it is lost, the robot stops, searches and goes on.
cell: cells/husky_ur5.yaml
scene: scenes/carton_on_conveyor.yaml

params:
  object: {type: any, default: carton, description: "A pose model's name or file, or a marker."}
  arm: {type: arm}
  camera: {type: camera, description: "The one on the arm, or else the only one."}
  standoff: {type: length, default: 30 cm, min: 10 cm, max: 1 m}
  duration: {type: duration, default: 16 s, min: 0 s, description: How long to follow it unbroken.}

tree:
  retry: 5
  recover: [check: failure.code != 'force_limit', log: "{failure.reason}: searching again"]
  sequence:
    - search: {object: =object}
      as: target
    - race:
        - estimate_pose: {object: =object}
          as: target
          every: 100 ms
        - pbvs_approach: {target: =target, standoff: =standoff, follow_for: =duration}
          while: age(target) < 800 ms
