description: Find the parts on the table, put each in the bin, and look to see that it is there.
cell: cells/ur5e_table.yaml
scene: scenes/parts_and_bin.yaml
include: [library/pick_place.yaml]

params:
  gripper: {type: gripper}
  lift: {type: length, default: 10 cm}
  within: {type: text, default: null, description: A region of the cell to clear.}

tree:
  - set: {expected: 1, placed: 0, idle: 0, code: '', trouble: it was seen too late}
  - name: clear the table              # a part that is missed or dropped is tried again
    until: len(seen.objects) == 0
    sequence:
      - survey: {within: =within}      # it finds no part only once it has seen all the table
        as: seen
      - set: {expected: "=max(expected, placed + len(seen.objects) + len(seen.glimpsed))"}
      - if: len(seen.objects) > 0
        sequence:
          - fail: there is no bin in sight
            if: len(seen.containers) == 0
          - fail: "{seen.objects[0]} is still on the table: {trouble}"
            if: idle == 4
          - set: {bin: "=seen.containers[0]", idle: =idle + 1}
          - for_each: {item: part, in: =seen.objects}
            do:
              - sequence:
                  - pick_up: {part: =part, lift: =lift}
                    as: taken
                  - put_in: {bin: =bin}
                    as: filled
                  - count_pieces:
                      part: =taken
                      among: =seen
                      arrived: =len(filled.contents) - len(bin.contents)
                    as: pieces
                  - set: {bin: =filled, placed: =placed + 1, expected: =expected + 1 - pieces, idle: 0}
                optional: true
                retry: 1
                recover: [{set: {trouble: =failure.reason, code: =failure.code}}, fail]   # note why
              - set: {expected: =expected - 1, code: ''}     # a speck that a close look does not show
                if: code == 'not_seen' and not defined(taken) and part.size.x < 25 mm
              - {fail: "{trouble}", code: =code, if: code == 'force_limit'}   # and else go on
              - fail: "a part is still in the gripper: {trouble}"
                if: gripper.holding
  - metric: {placed: =placed}
  - fail: no part is on the table, and none was seen to go into the bin
    if: placed == 0 and expected == 1
  - fail: a part is neither wholly in sight on the table nor seen to be in the bin
    if: placed < expected
