description: Record how a person moves one object to another. `sapwood teach demo` runs this.
cell: ../cells/ur5e_table.yaml
include: [../library/grasp_transfer.yaml]

params:
  child: {type: category_model, description: The category of the object that is moved.}
  parent: {type: category_model, description: The category of what it is put on or in.}
  arm: {type: arm}

tree:
  - open_gripper:
  - scan_table:
    as: seen
  - scan_more: {seen: =seen, bearings: [0 deg]}
    as: seen
  - find_shape: {model: =child, seen: =seen, need_yaw: false}
    as: moved
  - find_shape: {model: =parent, seen: =seen, besides: =moved, need_yaw: false}
    as: target
  - move_to: {target: look}  # The last scan may leave the wrist wound nearly to its limit.
  - guide: {arm: =arm, prompt: "Grasp: bring the open fingers round the object, without moving it."}
    as: grasp
  - close_gripper: {force: 60 N, must_hold: true}
  - guide: {arm: =arm, prompt: "Approach: carry it to where a straight move will put it in place."}
    as: approach
  - guide: {arm: =arm, prompt: "Release: move it straight into place, just short of touching."}
    as: release
  - make_demonstration:
      {child: =moved, parent: =target, grasp: =grasp, width: =gripper.width, approach: =approach, release: =release}
    as: shown
  - metric: {demonstration: =shown}
  - open_gripper:
  - guide: {arm: =arm, prompt: "Withdraw: draw the fingers clear of the object."}
    optional: true
