description: Lay a sheet of tissue over a tube with two arms, and close it underneath.
cell: cells/dual_ur5e_tall.yaml
scene: scenes/tissue_and_tube.yaml
include: [library/shape_servoing.yaml]

params:
  near: {type: point, default: [0.55, 0.06, 0.28], description: Within 15 cm of the tube.}
  cover: {type: number, default: 0.95, min: 0, max: 1, description: The least share of it.}
  max_strain: {type: number, default: 1.0}

tree:
  - find_soft_body:
    as: tissue
  - find_cylinder: {beside: =tissue, near: =near}
    as: tube
  - goal_from_cylinder: {body: =tissue, cylinder: =tube, curl: 0.3}
    as: draped
  - select_pinches: {goal: =draped}
    as: ends
  - grasp_soft_body: {body: =tissue, at: =ends}
    as: tissue
  - lay_over_cylinder: {body: =tissue, goal: =draped}
    as: tissue
  - track_soft_body: {body: =tissue}
    as: tissue
  - for_each: {item: curl, in: [0.65, 1.0]}  # In one go, the sheet would rise off the tube.
    do:
      - goal_from_cylinder: {body: =tissue, cylinder: =tube, curl: =curl}
        as: curled
      - servo_to_shape: {body: =tissue, goal: =curled, tolerance: 20 mm, max_strain: =max_strain}
        as: tissue
  - measure_wrap: {body: =tissue, cylinder: =tube}
    as: covered
  - metric: {covered: =covered}
  - if: covered < cover
    fail: "stalled with {covered:.0%} of the tube covered"
    code: stalled
    retry: 1
    recover: {give_up: {bodies: [=tissue], code: =failure.code, reason: =failure.reason}}
