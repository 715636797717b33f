description: Subtrees that open and close doors, drawers and lids which were never seen before.

trees:
  open_part:                 # open one door, drawer or lid; a retry goes to the next-best spot
    params:
      <<: &choices
        within: {type: any, default: null}       # a region of the cell, or {box, pose}
        model: {type: text, default: compact}
        pictures: {type: text, default: null}    # a folder for the affordance maps
        force: {type: force, default: null}      # the most to use, for furniture that is light
      angle: {type: angle, default: null}        # how far to open a door, and a drawer
      distance: {type: length, default: null}
      gripper: {type: gripper}
    tree:
      - {fail: the gripper already holds something, code: already_holding, if: gripper.holding}
      - find_spot: {action: pull, within: =within, model: =model, pictures: =pictures}
        as: spot
      - set: {tried: [], trouble: "", code: ""}
      - fallback:
          - sequence:
              - look_closely: {spot: =spot, model: =model, pictures: =pictures}
                as: handle
              - pull_open: {at: =handle, force: =force, angle: =angle, distance: =distance}
                as: part
                finally: {open_gripper: , if: gripper.holding}
              - far_scan: {view: =spot.view, towards: =within}
                as: after
              - confirm_open: {part: =part, scan: =after}
            retry: 6
            recover:
              - log: "{failure.reason}"
              - set: {trouble: =failure.reason, code: =failure.code}     # keep the first real one
                if: >-
                  code in ['', 'nothing_to_open', 'no_grasp']
                  or failure.code in ['dragged', 'force_limit']
              - {fail: another pull could do harm, if: "code in ['dragged', 'force_limit']"}
              - fail: enough spots were tried
                if: attempt >= (6 if failure.code == 'unreachable' else 3)
              - set: {tried: "=tried + [spot.point]", touched: =code != 'nothing_to_open'}
              - find_spot: {action: pull, within: =within, model: =model, pictures: =pictures,
                            avoid: =tried, views: "=range(spot.view, spot.view + 1 if touched else 7)"}
                as: spot
          - {fail: "{trouble}", code: =code}
    result: =part

  close_parts:               # push shut whatever is seen to stand open, and give how many there were
    params: *choices
    tree:
      - set: {closed: 0, shut: [], tried: [], trouble: "", code: "", views: [0, 1, 2, 3, 4, 5, 6]}
      - repeat: 7
        until: not defined(spot)
        sequence:
          - find_spot: {action: push, within: =within, model: =model, pictures: =pictures,
                        views: =views, shut: =shut, avoid: =tried,
                        least: =0.5 if closed > 0 else 0}
            as: spot
            optional: [nothing_to_close]
          - if: defined(spot)
            sequence:
              - close_part: {spot: =spot, shut: =shut, within: =within, model: =model,
                             pictures: =pictures, force: =force}
                as: part
              - set: {shut: "=shut + [part]"}
              - set: {closed: =closed + 1, views: "=range(max(5, spot.view + 1))"}
                if: part.distance > 1 cm
                else: {set: {tried: "=tried + [spot.point]"}}      # it was shut already
            optional: true
            retry: 1
            recover:                 # note why, and go on if the spot was no part after all
              - set: {trouble: =failure.reason, code: =failure.code, tried: "=tried + [spot.point]"}
              - fail
          - {fail: "{trouble}", code: =code, if: "code not in ['', 'nothing_to_close']"}
      - {fail: there is nothing to close in sight, code: nothing_to_close, if: closed == 0}
    result: =closed

  close_part:                # push one part shut; a retry goes to the next-best spot
    params:
      spot: {type: prospect}
      shut: {type: list, of: moved_part, default: []}
      within: {type: any, default: null}
      model: {type: text, default: compact}
      pictures: {type: text, default: null}
      force: {type: force, default: null}
    tree:
      - set: {tried: [], next: =spot, trouble: "", code: ""}
      - fallback:
          - sequence:
              - look_closely: {spot: =next, model: =model, pictures: =pictures}
                as: face
              - push_closed: {at: =face, force: =force}
                as: part
              - fail: it was seen to be ajar, and has not moved since
                if: code == 'blocked' and part.distance < 5 mm
            retry: 3
            recover:
              - log: "{failure.reason}"
              - set: {trouble: =failure.reason, code: =failure.code}
                if: >-
                  attempt == 1 or failure.code == 'force_limit'
                  or (failure.code == 'blocked' and code == 'unreachable')
              - {fail: another push could do harm, if: code == 'force_limit'}
              - {fail: enough spots were tried, if: attempt == 3 or code == 'nothing_to_close'}
              - set: {tried: "=tried + [next.point]"}
              - find_spot: {action: push, within: =within, model: =model, pictures: =pictures,
                            views: "=[spot.view, 3, 4]", avoid: =tried, shut: =shut}
                as: next
          - {fail: "{trouble}", code: =code}
    result: =part

  find_spot:                 # take one far view after another, until something promises
    params:
      action: {type: text, choices: [pull, push]}
      views: {type: list, of: integer, default: [0, 1, 2, 3, 4, 5, 6]}
      avoid: {type: list, of: point, default: []}
      shut: {type: list, of: moved_part, default: []}
      least: {type: number, default: 0}
      within: {type: any, default: null}
      model: {type: text, default: compact}
      pictures: {type: text, default: null}
    tree:
      - for_each: {item: view, in: =views}
        do:
          - if: not defined(spot)
            optional: [nothing_to_open, nothing_to_close, unreachable, no_path]
            sequence:
              - far_scan: {view: =view, towards: =within}
                as: far
              - coarse_affordance: {scan: =far, action: =action, within: =within, avoid: =avoid,
                                    shut: =shut, least: =least, model: =model, pictures: =pictures}
                as: spot
      - if: not defined(spot)
        switch: =action
        cases:
          pull: {fail: there is nothing to open in sight, code: nothing_to_open}
          push: {fail: there is nothing to close in sight, code: nothing_to_close}
    result: =spot

  look_closely:              # zoom in on a spot, and find the ways to act on it
    params:
      spot: {type: prospect}
      model: {type: text, default: compact}
      pictures: {type: text, default: null}
    tree:
      - zoom_in_scan: {point: =spot.point, direction: =spot.direction, distance: 30 cm}
        as: near
      - fine_affordance: {scan: =near, prospect: =spot, model: =model, pictures: =pictures}
        as: contacts
    result: =contacts
