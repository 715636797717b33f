description: Put the tallest part in the bin.
cell: cells/cell.yaml
scene: scenes/scene.yaml
include: [library/pick_place.yaml]   # shipped with Sapwood
plugins: [my_skills.py]

params:
  lift: {type: length, default: 10 cm}

tree:
  sequence:
    - survey:
      as: seen
    - check: len(seen.containers) > 0
    - tallest: {seen: =seen}
      as: part
    - log: "picking {part}"
    - pick_up: {part: =part, lift: =lift}
      retry: 1
    - put_in: {bin: "=seen.containers[0]"}
  finally:
    move_to: {target: home}
