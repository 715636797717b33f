description: Subtrees for finding parts and putting them in a container.

trees:
  survey:                    # look over the table, and again wherever one look is not enough
    params:
      need_parts: {type: bool, default: true}     # go on until a part and a bin are seen
      everywhere: {type: bool, default: false}    # go on to the last corner, whatever is seen
    tree:
      - move_to: {target: look}
      - sense:
        as: seen
      - for_each:
          item: corner
          in: [[15 cm, -45 cm, 0], [75 cm, -30 cm, 0], [75 cm, 30 cm, 0], [15 cm, 45 cm, 0]]
        do:
          - look_further: {point: =corner, distance: 85 cm, seen: =seen}
            as: seen
            if: everywhere or need_parts and (len(seen.objects) == 0 or len(seen.containers) == 0)
      - for_each: {item: thing, in: =seen.glimpsed}
        do:
          - look_further: {point: =thing.centre, seen: =seen}
            as: seen
    result: =seen

  look_further:              # add a look at a point to what has been seen, if it is within reach
    params:
      point: {type: point}
      seen: {type: any}
      distance: {type: length, default: 65 cm}
    tree:
      - optional: true
        fallback:
          - look_at: {target: =point, distance: =distance}
          - look_at: {target: =point, distance: =0.7 * distance}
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
      - fail: "{part} cannot be seen whole from close by"
        if: len(seen.objects) == 0
      - pick: {object: "=seen.objects[0]", lift: =lift}
    result: "=seen.objects[0]"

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
