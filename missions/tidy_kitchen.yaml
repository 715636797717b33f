description: Open a cupboard, hang its mug on a rack, bend a soft object, and shut the door again.
cell: cells/husky_kitchen.yaml
scene: scenes/kitchen.yaml
include: [library/visual_servoing.yaml, library/furniture.yaml,
          library/grasp_transfer.yaml, library/shape_servoing.yaml]
params:
  demonstration: {type: demonstration, default: demos/hang_mug.safetensors}
  goal: {type: file, default: null, description: The soft object's shape. The scene draws one.}

tree:
  - approach: {object: {id: 3, size: 12 cm}, park: {xyz: [-0.95, -0.17, 0]}}
    retry: 2
    recover:                           # wait, and try from the middle of the room
      - [check: "failure.code in ['not_found', 'unreachable']", log: "{failure.reason}", wait: 10 s]
      - [&tuck {move_to: {target: home}}, drive_to: {target: {xyz: [1.8, 0.1, 0]}}, locate_base]
      - drive_to: {target: {xyz: [1.1, 0.1, 0]}}
  - locate_base
  - {open_part: {within: cupboard, angle: 88 deg}, as: door}
  - [*tuck, drive_to: {target: {xyz: [2.18, -0.1, 0]}}]
  - {scan_place: {place: drainer}, as: seen}
  - {find_shape: {model: rack, seen: =seen}, as: rack}
  - name: take the mug
    sequence:
      - {scan_place: {place: shelf}, as: seen}
      - fallback:
          - {find_shape: {model: mug, seen: =seen}, as: mug}
          - - [log: the mug is hidden, wait: 10 s]
            - {scan_place: {place: shelf, bearings: [70 deg, -70 deg], tilt: 25 deg}, as: seen}
            - {find_shape: {model: mug, seen: =seen, least_seen: 0.1}, as: mug}
      - {transfer_grasp: {demonstration: =demonstration, child: =mug, parent: =rack}, as: held}
    retry: 4
    recover: [check: "failure.code in ['dropped', 'missed_grasp', 'not_seen']", log: "{failure.reason}"]
  - transfer_placement: {held: =held, parent: =rack}
    as: placed
    retry: 1
    recover: [check: failure.code == 'no_path', *tuck]
  - look_at_result: {placed: =placed}
  - [*tuck, drive_to: {target: {xyz: [2, 0, 0], rpy: [0, 0, -90 deg]}}, locate_base]
  - name: bend the soft object
    sequence:
      - {find_soft_body: {cameras: [bench_left, bench_right]}, as: body}
      - bend: {body: =body, goal: =goal}
    retry: 1
    recover: [check: "failure.code in ['dropped', 'missed_grasp', 'stalled']", *tuck]
  - [*tuck, drive_to: {target: {xyz: [2.02, 0.2, 0]}}]
  - set: {swing: {box: [0.35, 0.3, 0.7], pose: {xyz: =door.point}}}    # where the handle was left
  - name: shut the door
    sequence:
      - {find_spot: {action: push, within: =swing, views: [3, 0, 4]}, as: spot}
      - close_part: {spot: =spot, within: =swing}
    retry: 1
    recover:                           # it is part of the way shut, so go on from the front
      - check: failure.code in ['unreachable', 'no_path', 'blocked']
      - [*tuck, drive_to: {target: {xyz: [2, -0.03, 0]}}, set: {swing: cupboard}]
