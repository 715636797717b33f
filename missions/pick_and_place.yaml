description: Find the parts on the table, put each in the bin, and look to see that it is there.
cell: cells/ur5e_table.yaml
scene: scenes/parts_and_bin.yaml
include: [library/pick_place.yaml]

params:
  lift: {type: length, default: 10 cm}

tree:
  - set: {expected: 1, placed: 0}
  - name: clear the table
    repeat: 5                          # a part that is missed or dropped is tried again
    until: len(seen.objects) == 0
    sequence:
      - survey: {need_parts: =placed < expected}
        as: seen
      - set: {expected: "=max(expected, placed + len(seen.objects))"}
      - if: len(seen.objects) > 0
        sequence:
          - fail: there is no bin in sight
            if: len(seen.containers) == 0
          - set: {bin: "=seen.containers[0]"}
          - for_each: {item: part, in: =seen.objects}
            do:
              optional: true
              sequence:
                - pick_up: {part: =part, lift: =lift}
                - put_in: {bin: =bin}
                  as: filled
                - set: {bin: =filled, placed: =placed + 1}
          - fail: a part could not be put in the bin, and is still in the gripper
            if: gripper.holding
  - metric: {placed: =placed}
  - fail: a part is neither on the table nor seen to be in the bin
    if: placed < expected
