"""The words of the mission language, described once for the checker and the JSON Schema."""

FILE_KEYS = {
    "description": "What the mission does.",
    "cell": "The cell to run in, unless --cell names another.",
    "scene": "The scene for `sim`, unless --scene names another.",
    "include": "Files whose subtrees and plugins this one uses.",
    "plugins": "Python files that define skills.",
    "params": "Values that --set can override.",
    "trees": "Subtrees, which are called like skills and have their own variables.",
    "tree": "The root node.",
}

SUBTREE_KEYS = {
    "description": "What the subtree does.",
    "params": "Its inputs and devices.",
    "tree": "Its root node.",
    "result": "The value that `as` stores for its caller.",
}

COMPOSITES = {
    "sequence": "Runs its children in order, until one fails.",
    "fallback": "Runs its children in order, until one succeeds.",
    "reactive_sequence": "A sequence that starts from its first child on every tick.",
    "reactive_fallback": "A fallback that starts from its first child on every tick.",
    "parallel": "Runs its children together. Succeeds when all have, or `need` of them.",
    "race": "Runs its children together. The first to finish gives the result.",
}

NODES = COMPOSITES | {
    "switch": "Runs the one of `cases` that matches a value, or else `default`.",
    "for_each": "Runs `do` once for each item of a list.",
    "check": "Succeeds if a condition holds, and fails if not.",
    "wait": "Waits for a duration.",
    "wait_until": "Waits until a condition holds.",
    "set": "Gives values to variables.",
    "log": "Logs a line, with expressions in {braces}.",
    "metric": "Records named values in the run's report.",
    "succeed": "Succeeds.",
    "fail": "Fails, with a reason that may hold expressions in {braces}.",
}

COMPANIONS = {
    "need": ("parallel", "How many children must succeed."),
    "cases": ("switch", "A node for each value."),
    "default": ("switch", "Runs when no case matches."),
    "do": ("for_each", "Runs for each item."),
    "code": ("fail", "A word that `recover` can test as `failure.code`."),
}
"""Keys that stand beside one kind of node."""

MODIFIERS = {
    "if": "Tested once, on entry. False with no `else` succeeds without running the node.",
    "else": "Runs in place of the node when `if` is false.",
    "optional": "Failure counts as success: any, or one whose code is in this list.",
    "invert": "Success and failure swap.",
    "finally": "Runs after the node, however it ended.",
    "while": "A guard, not a loop: when it is false, the node is stopped and fails.",
    "repeat": "How many passes to make, each after a success.",
    "until": "Run again after each success, until this holds.",
    "every": "Run again at this period, whatever the outcome, and never finish.",
    "retry": "How many more attempts to make after a failure.",
    "recover": "Runs between attempts, and sees `failure` and `attempt`.",
    "timeout": "The time allowed for each attempt.",
    "as": "The variable that takes the result.",
    "name": "A label for displays and failures.",
}
"""Outermost first."""

BRANCHES = ("do", "default", "recover", "finally", "else")
"""The keys whose value is a node."""

GIVEN_NAMES = {
    "iteration": "inside `repeat`, `until` or `every`",
    "attempt": "inside `recover`",
    "failure": "inside `recover`",
}
"""Names that a modifier gives, and where."""

RESERVED = {*NODES, *COMPANIONS, *MODIFIERS}

ELSEWHERE = {
    "selector": "fallback",
    "sleep": "wait",
    "delay": "wait",
    "print": "log",
    "condition": "check",
    "assert": "check",
    "for": "for_each",
    "loop": "repeat",
    "when": "if",
    "retries": "retry",
}
"""What other tools call these things."""
