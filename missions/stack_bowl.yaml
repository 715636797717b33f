description: Put any bowl on any mug, from one demonstration, and look to see that it stays.
cell: cells/ur5e_table.yaml
scene: scenes/bowl_and_mug.yaml
include: [library/grasp_transfer.yaml]

params:
  gripper: {type: gripper}
  demonstration: {type: demonstration, default: demos/stack_bowl.safetensors}

tree:
  - scan_table:
    as: seen
  - name: complete the shapes
    sequence:
      - find_shape: {model: bowl, seen: =seen}
        as: child
      - find_shape: {model: mug, seen: =seen, besides: =child, need_yaw: false}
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
