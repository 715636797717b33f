description: Take each blank from a feeder, have it machined, and put it in a bin.
cell: cells/ur5e_machine.yaml          # its `pause_when` holds the run while the door is open
scene: scenes/machine.yaml
include: [library/take_put.yaml]

params:
  cycles: {type: integer, default: 2, min: 1}
  machining_limit: {type: duration, default: 2 min}

trees:
  handshake:                           # raise an output until the other side answers
    params: {output: {type: text}, answer: {type: bool, live: true}, limit: 5 s}
    tree:
      sequence:
        - wait_until: not answer       # an answer left over from last time does not count
        - set_output: {output: =output}
        - wait_until: answer
      timeout: =limit
      finally: {set_output: {output: =output, value: false}}

tree:
  sequence:
    - ask: {question: "Are the vice and the gripper empty?", choices: [yes, no]}
      as: empty
    - check: empty == "yes"
    - set_output: {output: running}
    - set_output: {output: clamp, value: false}
    - open_gripper
    - name: cycle
      repeat: =cycles
      while: arm.force < 45 N
      sequence:
        - handshake: {output: feed, answer: =io.blank_ready}
        - take: {below: feeder}        # take and put carry on after a protective stop
        - {wait_until: not io.clamped, timeout: 5 s}
        - put: {below: vice}
        - set_output: {output: clamp}
        - {wait_until: io.clamped, timeout: 5 s}
        - go: {to: clear}
        - handshake: {output: start, answer: =io.finished, limit: =machining_limit}
        - set_output: {output: clamp, value: false}
        - {wait_until: not io.clamped, timeout: 5 s}
        - take: {below: vice}
        - put: {below: bin}
        - metric: {parts: =iteration + 1}
        - log: part {iteration + 1} of {cycles} is done
  finally: {set_output: {output: running, value: false}}
