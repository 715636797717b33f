description: Subtrees for finding parts and putting them in a container.

trees:
  survey:                    # look over the table, and again wherever one look is not enough
    params:
      need_parts: {type: bool, default: true}     # go on until a part and a bin are seen
      everywhere: {type: bool, default: false}    # go on until no part could lie unseen
      within: {type: text, default: null}         # a region of the cell, if not the whole table
    tree:
      - move_to: {target: look}
      - sense: {within: =within}
        as: seen
      - until: not moved
        sequence:
          - set: {moved: false}
          - look_at_unseen: {seen: =seen, within: =within}
            as: moved
            if: everywhere or need_parts and (len(seen.objects) == 0 or len(seen.containers) == 0)
          - {sense: {merge: =seen, within: =within}, as: seen, if: moved}
      - for_each: {item: thing, in: =seen.glimpsed}
        do:
          - look_further: {point: =thing.centre, seen: =seen, within: =within}
            as: seen
    result: =seen

  look_further:              # add a look at a point to what has been seen, if it is within reach
    params:
      point: {type: point}
      seen: {type: any}
      distance: {type: length, default: 65 cm}
      within: {type: text, default: null}
    tree:
      - set: {moved: false}
      - for_each: {item: share, in: [1, 0.7]}
        do:
          if: not moved
          optional: [unreachable, no_path]
          sequence: [{look_at: {target: =point, distance: =share * distance}}, {set: {moved: true}}]
      - sense: {merge: =seen, within: =within}
        as: more
    result: =more

  pick_up:                   # take a close look at a part, and pick it
    params:
      part: {type: any}
      lift: {type: length, default: 10 cm}
    tree:
      - look_at: {target: =part}
      - sense: {near: =part.centre}
        as: seen
      - fail: "{part} cannot be seen whole from close by"
        code: not_seen
        if: len(seen.objects) == 0
      - pick: {object: "=seen.objects[0]", lift: =lift}
    result: "=seen.objects[0]"

  put_in:                    # put the held part in a bin, and look to see that it is there
    params:
      bin: {type: any}
    tree:
      - place: {at: =bin}
        retry: 1
        recover: {check: failure.code != 'force_limit'}
      - look_at: {target: =bin}
      - sense:
        as: seen
      - confirm_added: {container: =bin, seen: =seen}
        as: filled
    result: =filled
