description: Subtrees for finding parts and putting them in a container.

trees:
  survey:                    # look over the table, and again wherever one look is not enough
    params:
      need_parts: {type: bool, default: true}
    tree:
      - move_to: {target: look}
      - sense:
        as: seen
      - for_each: {item: thing, in: =seen.glimpsed}
        do:
          - look_further: {point: =thing.centre, seen: =seen}
            as: seen
      - for_each: {item: side, in: [40 cm, -40 cm]}
        do:
          - look_further: {point: [35 cm, =side, 0], seen: =seen}
            as: seen
            if: need_parts and (len(seen.objects) == 0 or len(seen.containers) == 0)
    result: =seen

  look_further:              # add a look at a point to what has been seen, if it is within reach
    params:
      point: {type: point}
      seen: {type: any}
    tree:
      - look_at: {target: =point, distance: 65 cm}
        optional: true
      - sense: {merge: =seen}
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
      - check: len(seen.objects) > 0
      - pick: {object: "=seen.objects[0]", lift: =lift}

  put_in:                    # put the held part in a bin, and look to see that it is there
    params:
      bin: {type: any}
    tree:
      - place: {at: =bin}
        retry: 1
      - look_at: {target: =bin}
      - sense:
        as: seen
      - confirm_added: {container: =bin, seen: =seen}
        as: filled
    result: =filled
