description: The loop that brings a gripped soft body to a goal.

trees:
  servo_to_shape:
    params:
      body: {type: soft_body}
      goal: {type: shape_goal}
      tolerance: {type: length, default: 4 mm}
      network: {type: bool, default: true, description: Let DeformerNet propose each action.}
      finish: {type: bool, default: true, description: Let the elastic model refine it.}
      model: {type: text, default: compact}
      max_steps: {type: integer, default: 10, min: 1}
      max_strain: {type: number, default: 3.0}
      release: {type: bool, default: true, description: Let the body go slack if this fails.}
    tree:
      sequence:
        - measure_shape: {body: =body, goal: =goal}
          as: progress
        - set: {refusal: ""}
        - until: >-
            not action.worthwhile or progress.steps >= max_steps
            or progress.idle_steps >= (1 if progress.error <= tolerance else 2)
          sequence:
            - predict_action: {body: =body, goal: =goal, model: =model}
              as: action
              if: network
              else: {set: {action: =body.staying}}
            - refine_action: {body: =body, goal: =goal, guess: =action}
              as: action
              if: finish
            - set: {action: =body.staying}       # near enough, so not worth a risk
              if: progress.error <= tolerance and action.expected_strain > 0.9 * max_strain
            - if: action.worthwhile
              sequence:
                - servo_step: {body: =body, action: =action, max_strain: =max_strain}
                  as: moved
                - track_soft_body: {body: =body}
                  as: seen
                - set: {body: =seen, refusal: =moved.refusal}
                - measure_shape: {body: =body, goal: =goal, before: =progress}
                  as: progress
                - log: "step {progress.steps}: {progress.error / 1 mm:.1f} mm from the goal"
            - metric: {steps: =progress.steps, error: =progress.error, strain: =body.strain}
            - fail: "the body may be stretched by {body.strain:.0%}"
              code: strain
              if: body.strain > max_strain
        - if: progress.error > tolerance
          sequence:
            - fail: "the goal is out of reach, {progress.error / 1 mm:.1f} mm away: {refusal}"
              code: unreachable_goal
              if: refusal != ""
            - fail: "stalled {progress.error / 1 mm:.1f} mm from the goal"
              code: stalled
      retry: 1
      recover:
        give_up: {bodies: [=body], code: =failure.code, reason: =failure.reason, release: =release}
    result: =body

  give_up:                   # fail, and leave nothing stretched
    params:
      bodies: {type: list, of: soft_body}
      code: {type: text}
      reason: {type: text}
      release: {type: bool, default: true}
    tree:
      # After another failure, such as a bump or a blocked view, it may not be safe to move.
      - if: >-
          release and code in
          ['stalled', 'strain', 'dropped', 'missed_grasp', 'unreachable', 'unreachable_goal']
        for_each: {item: body, in: =bodies}
        do:
          - log: "letting go: {reason}"
          - {release_soft_body: {body: =body}, optional: [not_gripped]}
      - fail: "{reason}"

  bend:                      # pinch a body, bring it to a goal, hold it there, and let it go
    params:
      body: {type: soft_body}
      goal: {type: file, default: null, description: A PLY or PCD file.}
      hold: {type: duration, default: 2 s}
      tolerance: {type: length, default: 4 mm}
    tree:
      - goal_from_cloud: {body: =body, file: =goal}
        as: shape
      - find_clamp: {body: =body, goal: =shape}
        as: clamped
      - select_manipulation_point: {body: =clamped, goal: =shape}
        as: pinch
      - grasp_soft_body: {body: =clamped, at: =pinch}
        as: held
      - servo_to_shape: {body: =held, goal: =shape, tolerance: =tolerance}
        as: bent
      - wait: 2 s                      # it may still be sliding, so look again and correct that
      - track_soft_body: {body: =bent}
        as: settled
      - servo_to_shape: {body: =settled, goal: =shape, tolerance: =tolerance}
        as: bent
      - wait: =hold
      - release_soft_body: {body: =bent}
