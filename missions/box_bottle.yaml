description: Stand any bottle in any box, from one demonstration, and look to see that it stands.
cell: cells/ur5e_table.yaml
scene: scenes/bottle_and_box.yaml
include: [library/grasp_transfer.yaml]

params:
  gripper: {type: gripper}
  demonstration: {type: demonstration, default: demos/box_bottle.safetensors}

tree:
  - scan_table:
    as: seen
  - name: complete the shapes
    sequence:
      - find_shape: {model: bottle, seen: =seen}
        as: child
      - find_shape: {model: box, seen: =seen, besides: =child}
        as: parent
    retry: 1
    recover:                           # look from other sides
      - scan_more: {seen: =seen}
        as: seen
  - transfer_grasp: {demonstration: =demonstration, child: =child, parent: =parent}
    as: held
  - name: place it
    sequence:
      - check_grip: {held: =held}
        as: gripped
      - transfer_placement: {held: =gripped, parent: =parent}
        as: placed
    retry: 1
    recover: {check: gripper.holding and failure.code != 'force_limit'}
  - look_at_result: {placed: =placed}
