# Run with `sapwood test`, or with pytest.
mission: ../mission.yaml

stubs:                    # with every skill stubbed, a test needs no physics
  survey: {result: {objects: [{height: 5 cm}], containers: [{}]}}
  pick_up: succeed
  put_in: succeed
  move_to: {takes: 2 s}

tests:
  puts the part in the bin, and goes home:
    expect: {steps: [survey, tallest, pick_up, put_in, move_to]}

  tries a missed grasp again:
    stubs:
      pick_up: [{fail: it slipped, code: empty_grip}, succeed]
    expect: {calls: {pick_up: 2}}

  leaves a tall thing alone:
    stubs:
      survey: {result: {objects: [{height: 40 cm}], containers: [{}]}}
    expect: {outcome: failure, code: nothing_seen, never: pick_up, order: [tallest, move_to]}
