description: Note where the operator puts an arm. `sapwood teach pose` runs this.
cell: ../cells/ur5e_table.yaml

params:
  arm: {type: arm}

tree:
  - guide: {arm: =arm, prompt: Move the arm to the pose by hand.}
  - metric: {joints: =arm.joints, pose: =arm.pose}
