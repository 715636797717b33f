description: Find a camera's pose on its mount from a printed board. `sapwood calibrate` runs this.
cell: ../cells/ur5e_table.yaml

params:
  camera: {type: camera}
  arm: {type: arm}
  square: {type: length, default: 28 mm}
  views: {type: int, default: 16}
  by_hand: {type: bool, default: false}

tree:
  - guide: {arm: =arm, prompt: "Move the arm until the board fills much of the camera's view."}
  - see_board: {camera: =camera, arm: =arm, square: =square}
    as: view
  - set: {seen: [=view]}
  - if: by_hand
    repeat: =views
    sequence:
      - guide: {arm: =arm, prompt: "View {iteration + 1} of {views}: tilt the tool another way."}
      - &look
        optional: true
        sequence:
          - wait: 0.3 s                # for the arm to stop shaking
          - see_board: {camera: =camera, arm: =arm, square: =square}
            as: view
          - set: {seen: "=seen + [view]"}
    else:
      - poses_around_board:
          {camera: =camera, arm: =arm, sighting: =view, square: =square, count: =views}
        as: poses
      - ask:
          question: The arm will circle the board, up to 30 cm from here. Is there room?
          choices: [yes, no]
        as: room
      - check: room == "yes"
      - for_each: {item: pose, in: =poses}
        do:
          - move_linear_if_clear: {arm: =arm, target: =pose}
            as: arrived
          - {if: arrived, sequence: [*look]}
  - solve_hand_eye: {sightings: =seen}
    as: found
  - metric: {calibration: =found}
