description: Hang any mug on any rack, from one demonstration, and look to see that it hangs.
cell: cells/ur5e_table.yaml
scene: scenes/mug_and_rack.yaml
include: [library/grasp_transfer.yaml]

params:
  gripper: {type: gripper}
  demonstration: {type: demonstration, default: demos/hang_mug.safetensors}

tree:
  - scan_table:
    as: seen
  - name: complete the shapes
    sequence:
      - find_shape: {model: mug, seen: =seen}
        as: child
      - find_shape: {model: rack, seen: =seen, besides: =child}
        as: parent
    retry: 1
    recover:                           # the handle may be out of sight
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
