description: Bend two clamped tubes along a curve until their free ends meet.
cell: cells/dual_ur5e.yaml
scene: scenes/two_tubes.yaml
include: [library/shape_servoing.yaml]

params:
  curve: {type: list, of: point, default: null, description: From one clamp to the other.}
  gap: {type: length, default: 5 mm, description: The most that may be seen between the ends.}

trees:
  lay_tube:
    params: {tube: {type: soft_body}, other: {type: soft_body}, goal: {type: curve_goal}}
    tree:
      - {tell_apart: {body: =tube, other: =other}, as: tube}
      - {select_pinches: {goal: =goal}, as: pinch}
      - {grasp_soft_body: {body: =tube, at: =pinch}, as: tube}
      - {servo_to_shape: {body: =tube, goal: =goal, tolerance: 12 mm, max_strain: 1.0}, as: tube}
    result: =tube

tree:
  - if: curve == null or len(curve) < 2
    fail: no curve is given. Pass two or more points with --set curve=...
    code: no_goal
  - {find_soft_body: {near: "=curve[0]"}, as: first}
  - {find_clamp: {body: =first, at: "=curve[0]"}, as: first}
  - {find_soft_body: {near: "=curve[-1]"}, as: second}
  - {find_clamp: {body: =second, at: "=curve[-1]"}, as: second}
  - {goals_from_curve: {first: =first, second: =second, curve: =curve}, as: halves}
  - {lay_tube: {tube: =first, other: =second, goal: "=halves[0]"}, as: first}
  - set: {held: [=first]}
  - sequence:
      - {lay_tube: {tube: =second, other: =first, goal: "=halves[1]"}, as: laid}
      - set: {held: [=laid, =first]}
      - {tell_apart: {body: =first, other: =laid}, as: met}
      - {track_soft_body: {body: =met}, as: met}
      - {measure_join: {first: =met, second: =laid}, as: apart}
      - metric: {apart: =apart, strain: "=max(met.strain, laid.strain)"}
      - {if: apart > gap, fail: "stalled with the ends {apart / 1 mm:.0f} mm apart", code: stalled}
    retry: 1
    recover: {give_up: {bodies: =held, code: =failure.code, reason: =failure.reason}}
