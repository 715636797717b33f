"""Finds a forgotten `await` in a skill, which would otherwise succeed without having moved."""

import ast
import inspect
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from sapwood.core.errors import Failure
from sapwood.core.problems import Position, Problem
from sapwood.core.tasks import next_tick
from sapwood.trees.signature import SkillDefinition


def forgotten_awaits(definition: SkillDefinition[..., Any]) -> list[Problem]:
    """Calls of a device's or a module's coroutine functions whose coroutine is never awaited.

    A `Failure` that is made and not raised is the same slip, and is reported too.
    """
    function = inspect.unwrap(definition.function)
    if not inspect.isfunction(function):
        return []
    try:
        lines, _ = inspect.findsource(function)
        tree = _definitions("".join(lines))[function.__code__.co_firstlineno]
    except (OSError, SyntaxError, KeyError):  # Typed at a prompt, or a lambda.
        return []
    local = function.__code__.co_varnames + function.__code__.co_cellvars
    known = {name: value for name, value in function.__globals__.items() if name not in local}
    known |= {name: each.kind for name, each in definition.devices.items() if not each.many}
    statements = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    problems = []
    for call in _unused_calls(tree):
        target = _resolve(call.func, known)
        text, name = lines[call.lineno - 1].rstrip(), ast.unparse(call.func)
        file = function.__code__.co_filename
        position = Position(file, call.lineno, max(text.find(name), 0) + 1, text)
        if target is Failure and call in statements:
            cause = f"{name} does nothing unless it is raised"
            problems.append(Problem(position, cause, f"Write `raise {name}(...)`."))
        elif _is_coroutine_function(target):
            fix = f"Write `await {name}(...)`"
            fix += "." if inspect.iscoroutinefunction(function) else ", in an `async def`."
            problems.append(Problem(position, f"{name} does nothing unless it is awaited", fix))
    return problems


@lru_cache(maxsize=32)
def _definitions(source: str) -> dict[int, ast.stmt]:
    """A file's functions, by their first lines. This is quicker than `inspect.getsource`."""
    found: dict[int, ast.stmt] = {}
    statements = ast.parse(source).body
    for each in statements:
        if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef):
            found[(*each.decorator_list, each)[0].lineno] = each
        statements += [*getattr(each, "body", ()), *getattr(each, "orelse", ())]
    return found


def _unused_calls(tree: ast.AST) -> list[ast.Call]:
    """Calls whose value is thrown away, tested, or given to a name that is never awaited."""
    nodes = list(ast.walk(tree))
    awaited = {
        name.id
        for node in nodes
        if isinstance(node, ast.Await)
        for name in (node.value, *getattr(node.value, "args", ()))
        if isinstance(name, ast.Name)
    }
    values: list[ast.expr] = []
    for node in nodes:
        match node:
            case ast.Expr(value) | ast.If(value) | ast.While(value) | ast.UnaryOp(_, value):
                values.append(value)
            case ast.Assign([ast.Name(name)], value) if name not in awaited:
                values.append(value)
    return [value for value in values if isinstance(value, ast.Call)]


def _resolve(node: ast.expr, known: Mapping[str, object]) -> object:
    if isinstance(node, ast.Attribute):
        return inspect.getattr_static(_resolve(node.value, known), node.attr, None)
    return known.get(node.id) if isinstance(node, ast.Name) else None


def _is_coroutine_function(target: object) -> bool:
    target = target.function if isinstance(target, SkillDefinition) else target
    return target is next_tick or inspect.iscoroutinefunction(target)
