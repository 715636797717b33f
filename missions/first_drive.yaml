description: A first run for a mobile base. It drives straight ahead, and backs up to its start.
cell: cells/husky_ur5.yaml

params:
  distance: {type: length, default: 50 cm, min: 10 cm, max: 90 cm}

tree:
  - set: {start: =base.pose}
  - drive_to: {target: "=start @ pose([distance, 0, 0], [0, 0, 0])"}
    as: reached
  - drive_to: {target: =start}
  - metric: {driven: =reached.position - start.position}
