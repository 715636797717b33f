description: Subtrees for seeing objects from several sides.

trees:
  scan_table:                # look down on the table, then at each thing from its left and right
    tree:
      - move_to: {target: look}
      - sense:
        as: seen
      - until: not moved               # the arm goes low only once it has seen what is there
        sequence:
          - look_at_unseen: {seen: =seen, around: 50 cm}
            as: moved
          - {sense: {merge: =seen}, as: seen, if: moved}
      - scan_more: {seen: =seen, bearings: [60 deg], height: 35 cm}
        as: seen
      - scan_more: {seen: =seen, bearings: [-60 deg]}
        as: seen
    result: =seen

  scan_more:                 # add views of each thing, from those sides that the arm can reach
    params:
      seen: {type: seen}
      bearings: {type: list, of: angle, default: [0 deg, 110 deg, -110 deg]}
      height: {type: length, default: 0 cm}
    tree:
      - set: {all: =seen}
      - for_each: {item: bearing, in: =bearings}
        do:
          for_each: {item: thing, in: "=seen.objects + seen.containers + seen.glimpsed"}
          do:
            - seen_from: {target: =thing, bearing: =bearing, seen: =all}
              as: known                # among many things, one view serves for several
            - if: not known
              optional: [unreachable, no_path, empty_cloud]
              sequence:
                - look_from: {target: =thing, bearing: =bearing, height: =height}
                - sense: {merge: =all}
                  as: more
                - set: {all: =more}
    result: =all

  look_at_result:            # look at a placed object, from other sides too if it is not seen well
    params:
      placed: {type: placed_shape}
    tree:
      - set: {bearing: 0 deg}
      - sequence:
          - look_from: {target: =placed.shape, bearing: =bearing, tilt: 40 deg}
          - sense:
            as: seen
          - confirm_placed: {placed: =placed, seen: =seen}
        retry: 2
        recover:                       # but not after a bump
          - check: failure.code in ['not_placed', 'unreachable', 'no_path', 'empty_cloud']
          - set: {bearing: "=70 deg if attempt == 1 else -70 deg"}

  scan_place:                # look into one place, such as a shelf, from those sides that the arm can reach
    params:
      place: {type: any, description: "A region of the cell, or {box, pose}."}
      bearings: {type: list, of: angle, default: [20 deg, -20 deg]}
      tilt: {type: angle, default: 35 deg}
    tree:
      - look_into: {place: =place}
        as: seen
      - for_each: {item: bearing, in: =bearings}
        do:
          optional: [unreachable, no_path]
          sequence:
            - look_into: {place: =place, bearing: =bearing, tilt: =tilt, merge: =seen}
              as: more
            - set: {seen: =more}
    result: =seen
