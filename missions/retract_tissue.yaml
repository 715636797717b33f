description: Fold a clamped sheet of tissue back until all of it is past a plane.
cell: cells/ur5e_soft.yaml
scene: scenes/tissue_flap.yaml
include: [library/shape_servoing.yaml]

params:
  point: {type: point, default: null, description: On the plane. A scene can draw one.}
  normal: {type: direction, default: null, description: Towards where the tissue is to be.}
  clamp: {type: point, default: [0.75, 0, 0], description: Near the side that is held fast.}
  max_strain: {type: number, default: 1.5}

tree:
  - if: point == null or normal == null
    fail: no plane is given. Pass --set point=... and --set normal=...
    code: no_goal
  - {find_soft_body: {}, as: tissue}
  - {find_clamp: {body: =tissue, at: =clamp}, as: tissue}
  - {goal_from_plane: {body: =tissue, point: =point, normal: =normal}, as: past}
  - {measure_shape: {body: =tissue, goal: =past}, as: start}
  - if: start.error > 4 mm  # The goal is 12 mm past the plane, so this is 8 mm past.
    sequence:
      - {select_pinches: {goal: =past}, as: pinch}
      - {grasp_soft_body: {body: =tissue, at: =pinch}, as: tissue}
      - {peel_action: {body: =tissue}, as: peel}
      - servo_step: {body: =tissue, action: =peel, max_strain: =max_strain}
        retry: 1
        recover: {give_up: {bodies: [=tissue], code: =failure.code, reason: =failure.reason}}
      - {track_soft_body: {body: =tissue}, as: tissue}
      - servo_to_shape: {body: =tissue, goal: =past, tolerance: 4 mm, max_strain: =max_strain}
