description: >-
  Subtrees for parts at taught places. Each can be begun again from any point, and is after a
  protective stop. Any other failure is passed on.

trees:
  go:
    params: {to: {type: text}}
    tree:
      move_to: {target: =to}
      retry: &attempts 3
      recover: &after_a_protective_stop
        - fail: "{failure.reason}"
          if: failure.code != "protective_stop"
        - log: going on after a protective stop

  take:                      # grip what lies `depth` under a named pose, and come back up
    params: {below: {type: text}, depth: 6 cm}
    tree:
      sequence:
        - if: not gripper.holding
          sequence:
            - move_to: {target: =below}
            - open_gripper
            - move_linear: {by: [0, 0, =-depth]}
            - close_gripper: {must_hold: true}
        - move_linear: {target: =below}
      retry: *attempts
      recover: *after_a_protective_stop

  put:                       # lower the held part until it is seated, let go, and come back up
    params: {below: {type: text}, depth: 6 cm, within: 6 mm, force: 10 N}
    tree:
      - set: {seated: false}
      - sequence:
          - if: not seated
            sequence:
              - move_to: {target: =below}
              - move_linear: {by: [0, 0, =within - depth]}
              - fail: the part is no longer in the gripper
                if: not gripper.holding
              - move_linear: {by: [0, 0, =-2 * within], until_force: =force}
              - set: {seated: true}
          - open_gripper
          - move_linear: {target: =below}
        retry: *attempts
        recover: *after_a_protective_stop
