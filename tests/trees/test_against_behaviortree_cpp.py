"""Control flow on random trees, with BehaviorTree.CPP as the judge.

Its loops yield between passes and its parallel counts after each child as ours does, so the order
and results of leaves are compared, not the ticks. A leaf's outcome depends only on how often it has
started. Where the order does depend on ticks (under reactive and parallel nodes), there are no
loops. BehaviorTree.CPP starts a pre-empting leaf before it halts the displaced one, so halts are
compared apart from starts.
"""

import itertools
import os
import random
from collections import Counter

import pytest

from sapwood.core.errors import Failure
from sapwood.core.problems import Position
from sapwood.core.tasks import Cancelled, next_tick
from sapwood.trees import plan
from sapwood.trees.run_state import Limits
from sapwood.trees.signature import skill
from support.bench import Bench

btcpp = pytest.importorskip("behaviortreepy")
COUNT = int(os.environ.get("SAPWOOD_RANDOM_TREES", "600"))


class Script:
    """Decides what each leaf does, and writes down what it did."""

    def __init__(self, seed):
        self.seed = seed
        self.starts = Counter()
        self.order, self.halts = [], Counter()

    def start(self, leaf, lasts):
        self.starts[leaf] += 1
        self.order.append((leaf, "start"))
        luck = random.Random(f"{self.seed} {leaf} {self.starts[leaf]}")
        return luck.randrange(4) if lasts else 0, luck.random() < 0.65

    def end(self, leaf, succeeds):
        self.order.append((leaf, succeeds))
        return succeeds


class Pair:
    """One random tree, as a plan and as XML."""

    def __init__(self, seed):
        self.luck = random.Random(seed)
        self.ids = itertools.count()
        self.ours, self.theirs = Script(seed), Script(seed)
        self.factory = btcpp.BehaviorTreeFactory()

    def node(self, depth, lasts=True, loops=True):
        luck, me = self.luck, next(self.ids)
        if depth == 0 or luck.random() < 0.15:
            kind, xml = self.leaf(me, lasts and luck.random() < 0.7)
        else:
            kind, xml = self.composite(depth - 1, lasts, loops)
        given, count = {}, luck.randint(1, 3)
        if loops and luck.random() < 0.15:
            given["retry"] = plan.Constant(count)
            xml = f'<RetryUntilSuccessful num_attempts="{count + 1}">{xml}</RetryUntilSuccessful>'
        if loops and luck.random() < 0.15:
            given["repeat"] = plan.Constant(count)
            xml = f'<Repeat num_cycles="{count}">{xml}</Repeat>'
        if luck.random() < 0.12:
            given["invert"], xml = True, f"<Inverter>{xml}</Inverter>"
        if luck.random() < 0.12:
            given["optional"], xml = True, f"<ForceSuccess>{xml}</ForceSuccess>"
        return plan.Node(me, f"n{me}", Position("pair"), kind, plan.Modifiers(**given)), xml

    def composite(self, depth, lasts, loops):
        tag = self.luck.choice(["Sequence", "Fallback"] * 2 + ["Reactive"] * 2 + ["Parallel"])
        count = self.luck.randint(1, 4)
        loops = loops and tag in ("Sequence", "Fallback")
        made = [self.node(depth, lasts, loops) for _ in range(count)]
        children, inner = tuple(node for node, _ in made), "".join(xml for _, xml in made)
        if tag == "Parallel":
            need = self.luck.randint(1, count)
            counts = f'success_count="{need}" failure_count="{count - need + 1}"'
            return plan.Parallel(children, need), f"<Parallel {counts}>{inner}</Parallel>"
        if tag == "Reactive":
            tag += self.luck.choice(["Sequence", "Fallback"])
        kind = plan.Sequence if tag.endswith("Sequence") else plan.Fallback
        return kind(children, tag.startswith("Reactive")), f"<{tag}>{inner}</{tag}>"

    def leaf(self, me, lasts):
        @skill
        async def ours():
            ticks, succeeds = self.ours.start(me, lasts)
            try:
                for _ in range(ticks):
                    await next_tick()
            except Cancelled:
                self.ours.halts[me] += 1
                raise
            if not self.ours.end(me, succeeds):
                raise Failure("scripted")

        ticks = succeeds = None

        def start(node):
            nonlocal ticks, succeeds
            ticks, succeeds = self.theirs.start(me, lasts)
            return go_on(node)

        def go_on(node):
            nonlocal ticks
            if (ticks := ticks - 1) >= 0:
                return btcpp.NodeStatus.RUNNING
            ended = self.theirs.end(me, succeeds)
            return btcpp.NodeStatus.SUCCESS if ended else btcpp.NodeStatus.FAILURE

        def halted(node):
            self.theirs.halts[me] += 1

        self.factory.register_simple_stateful_action(f"n{me}", start, go_on, halted)
        # A decorator resets its child, without which a finished leaf would keep its status.
        return plan.Skill(ours), f"<Sequence><n{me}/></Sequence>"


def test_leaves_run_in_the_same_order_with_the_same_results():
    finished = halts = 0
    for seed in range(COUNT):
        pair = Pair(seed)
        root, xml = pair.node(pair.luck.randint(1, 4))
        tree = pair.factory.create_tree_from_text(
            f'<root BTCPP_format="4"><BehaviorTree ID="t">{xml}</BehaviorTree></root>'
        )
        bench = Bench(plan.Plan(root), limits=Limits(preemptions=10**9))
        while bench.result is None and bench.ticks < 100:
            bench.tick()
        status = btcpp.NodeStatus.RUNNING
        while status == btcpp.NodeStatus.RUNNING and len(pair.theirs.order) <= len(pair.ours.order):
            status = tree.tick_exactly_once()
        if bench.result is None:
            assert pair.ours.order == pair.theirs.order[: len(pair.ours.order)], f"seed {seed}"
            bench.engine.stop()
            bench.finish()
            tree.halt_tree()
            continue
        assert pair.ours.order == pair.theirs.order, f"seed {seed}"
        assert pair.ours.halts == pair.theirs.halts, f"seed {seed}"
        assert bench.result.outcome == status.name.lower(), f"seed {seed}"
        finished += 1
        halts += bool(pair.ours.halts)
    assert finished > 0.9 * COUNT
    assert halts > 0.1 * COUNT
