"""The rules of execution, checked from outside: from a plan, its events and what its skills saw."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from sapwood.core.events import Kind
from sapwood.trees import plan
from support.random_trees import LIMITS

ENDS = (Kind.SUCCEEDED, Kind.FAILED, Kind.STOPPED)


@dataclass
class Pass:
    """One start of a node, or of one attempt inside its modifiers."""

    began: float
    ends: list = field(default_factory=list)
    """(child id, how it ended, the siblings then open), for the children that have ended."""
    cleanups: list = field(default_factory=list)
    worked: bool = False
    errored: bool = False


class Referee:
    """Replays a run's events, and fails an assertion at the first broken rule."""

    def __init__(self, run):
        self.run = run
        self.nodes = {node.id: node for node in run.plan.root.walk()}
        self.parent = {
            child.id: (node, role)
            for node in self.nodes.values()
            for role, child in node.branches()
        }
        self.whole, self.core = {}, {}
        self.inside, self.entered, self.cancelled, self.bumped = set(), set(), set(), set()
        self.speed = defaultdict(int)
        self.held = self.ending = False
        self.errors, self.raised, self.skipped = [], False, set()
        self.passes = Counter()
        self.seen = Counter()
        """How often each situation of interest came up."""

    def check(self):
        for event in self.run.events:
            if event.kind is Kind.STARTED:
                self.started(event)
            elif event.kind in ENDS:
                self.ended(event)
            elif event.kind is Kind.METRIC:
                self.observed(*event.text.partition(" ")[::2], event.value)
            else:
                self.noted(event)
        self.check_result()
        return self.seen

    def lineage(self, node_id):
        """(ancestor, role, the child that leads to the node), innermost first."""
        while node_id in self.parent:
            parent, role = self.parent[node_id]
            yield parent, role, node_id
            node_id = parent.id

    def in_cleanup(self, node_id):
        return any(role == "finally" for _, role, _ in self.lineage(node_id))

    def device(self, node_id):
        binding = getattr(self.nodes[node_id].kind, "bindings", {}).get("axis")
        return binding and binding.names

    def is_core(self, event):
        return event.inner or self.nodes[event.node].modifiers == plan.Modifiers()

    def started(self, event):
        me = event.node
        assert not self.held, "rule 5: a node started during a hold"
        assert not self.ending or self.in_cleanup(me), "rule 6: a node started after the end"
        if self.is_core(event):
            assert me not in self.core, "rule 2: an attempt started twice"
            self.core[me] = Pass(event.time)
        if event.inner:
            self.whole[me].worked = True
            given = self.nodes[me].modifiers
            if given.retry or ((given.repeat or given.until) and not given.retry):
                self.passes[me, event.stamp] += 1
                assert self.passes[me, event.stamp] <= LIMITS.passes_per_tick, "rule 8"
                self.seen["full tick"] += self.passes[me, event.stamp] == LIMITS.passes_per_tick
            return
        assert me not in self.whole, "rule 2: a node started twice"
        self.whole[me] = Pass(event.time)
        if me in self.parent:
            parent, role = self.parent[me]
            aside = role in ("finally", "recover", "else")
            assert parent.id in (self.whole if aside else self.core), "rule 2: no parent"
            assert not (aside and parent.id in self.core), f"rule 3: {role} overlaps its node"
            if not aside and isinstance(parent.kind, plan.Parallel | plan.Race):
                assert self.decision(parent, self.core[parent.id])[0] is None, "already decided"

    def ended(self, event):
        me, node = event.node, self.nodes[event.node]
        assert not self.held, "rule 5: a node ended during a hold"
        if self.ending and not self.in_cleanup(me):
            assert event.kind is not Kind.SUCCEEDED, "rule 4: a success after the end"
        if event.kind is Kind.FAILED:
            assert event.cause.reason, "rule 11"
            assert event.cause.node in {below.id for below in node.walk()}, "rule 11"
        if self.is_core(event):
            self.core_ended(event, node, self.core.pop(me))
        if event.inner:
            return
        mine = self.whole.pop(me)
        assert me not in self.core, "rule 2: a node ended before its attempt"
        assert not any(child.id in self.whole for _, child in node.branches()), "rule 2: order"
        if node.modifiers.finally_:
            expected = {1} if mine.worked or not node.modifiers.if_ else {0, 1}
            assert len(mine.cleanups) in expected, "rule 3: a finally did not run exactly once"
            if Kind.FAILED in mine.cleanups:
                hidden = node.modifiers.optional or node.modifiers.invert
                assert event.kind is Kind.FAILED or (hidden and event.kind is Kind.SUCCEEDED)
        if me in self.parent:
            parent, role = self.parent[me]
            if role == "finally":
                assert event.kind is not Kind.STOPPED or mine.errored, "rule 3: it was cut short"
                self.whole[parent.id].cleanups.append(event.kind)
            elif role not in ("recover", "else"):
                siblings = [c.id for r, c in parent.branches() if not r and c.id in self.whole]
                self.core[parent.id].ends.append((me, event.kind, siblings))

    def core_ended(self, event, node, mine):
        me, kind = node.id, node.kind
        if isinstance(kind, plan.Skill):
            self.skill_ended(event)
        if isinstance(kind, plan.Composite) and not self.errors:
            assert not any(child.id in self.whole for child in kind.children), "rule 2: order"
            if isinstance(kind, plan.Parallel | plan.Race):
                verdict, later = self.decision(node, mine)
                spoiled = Kind.FAILED in later
                assert Kind.SUCCEEDED not in later, "rule 1: a stop was taken back"
                if event.kind is Kind.SUCCEEDED:
                    assert verdict is Kind.SUCCEEDED
            else:
                spoiled = any(
                    how is Kind.FAILED and any(other < child for other in others)
                    for child, how, others in mine.ends
                )
            self.seen["spoiled"] += spoiled
            assert not spoiled or event.kind is Kind.FAILED, "rule 3: a failed finally was lost"
        self.cancelled.discard(me)

    def decision(self, node, mine):
        """What a parallel or race has come to, and how its children ended after that."""
        count, hows = len(node.kind.children), [how for _, how, _ in mine.ends]
        need = getattr(node.kind, "need", 1) or count
        allowed = 0 if isinstance(node.kind, plan.Race) else count - need
        for index in range(1, len(hows) + 1):
            if hows[:index].count(Kind.SUCCEEDED) >= need:
                return Kind.SUCCEEDED, hows[index:]
            if hows[:index].count(Kind.FAILED) > allowed:
                return Kind.FAILED, hows[index:]
        return None, []

    def skill_ended(self, event):
        me, device = event.node, self.device(event.node)
        assert me not in self.inside, "rule 2: a leaf ended before its skill"
        if me in self.entered and device and "stop_deadline" not in self.errors:
            assert self.speed[device] == 0, "rule 2: a skill ended with its device moving"
        if me in self.cancelled:
            assert event.kind is not Kind.SUCCEEDED, "rule 1: a stop was taken back"
        if me in self.bumped and event.kind is not Kind.STOPPED:
            assert event.kind is Kind.FAILED, "rule 5"
            assert event.cause.code in ("protective_stop", "skipped"), "rule 5"
            self.seen["protective_stop"] += 1
        if self.ending and device:
            assert event.kind is not Kind.SUCCEEDED, "rule 6: a skipped step must fail"
            if event.kind is Kind.FAILED:
                self.skipped.add(me)
        self.entered.discard(me)
        self.bumped.discard(me)

    def observed(self, what, device, who):
        if what == "entered":
            assert who in self.core, "rule 2: a skill ran outside its leaf"
            assert who not in self.entered, "rule 2: a skill ran twice for one start"
            if mine := self.device(who):
                assert mine not in map(self.device, self.entered), "rule 1: two holders"
            self.inside.add(who)
            self.entered.add(who)
        elif what == "left":
            self.inside.remove(who)
        elif what == "cancelled":
            self.cancelled.add(who)
            self.seen["cancelled"] += 1
        elif what == "resumed":
            assert not self.held, "rule 5: a skill ran during a hold"
            assert not self.ending or self.in_cleanup(who), "rule 2: a late result got through"
        elif what == "abandoned":
            assert "stop_deadline" in self.errors, "rule 2: a skill was not given time to end"
        elif what == "raised":
            self.raised = True
        elif what == "speed":
            self.speed[device] = who
        elif what == "bumped":
            self.bumped |= {leaf for leaf in self.entered if self.device(leaf) == device}
        elif what in ("commanded", "moved"):
            self.check_motion(who)

    def check_motion(self, who):
        assert who in self.entered, "rule 7: a command outlived its skill"
        assert who not in self.cancelled | self.bumped, "rule 2: a revoked handle worked"
        assert not self.held, "rule 5: motion during a hold"
        assert not self.ending, "rule 6: motion after a stop or an error"
        for parent, role, child in self.lineage(who):
            if not role and getattr(parent.kind, "reactive", False):
                later = [c.id for c in parent.kind.children if c.id > child]
                assert not self.whole.keys() & later, "rule 1: motion before the displaced ended"
                ends = self.core[parent.id].ends
                self.seen["pre-empting motion"] += any(end[1] is Kind.STOPPED for end in ends)

    def noted(self, event):
        if event.kind in (Kind.HELD, Kind.RESUMED):
            self.held = event.kind is Kind.HELD
        elif event.kind is Kind.STOP_REQUESTED:
            self.ending = True
        elif event.kind is Kind.ERROR:
            self.ending = True
            self.errors.append(event.value)
            self.seen[event.value] += 1
            for node_id in (event.node, *(parent.id for parent, _, _ in self.lineage(event.node))):
                if node_id in self.whole:
                    self.whole[node_id].errored = True

    def check_result(self):
        result = self.run.result
        self.seen[result.outcome] += 1
        self.seen["skipped"] += len(self.skipped)
        assert not {*self.whole, *self.core, *self.inside}, "rule 2: a start has no end"
        assert self.raised == bool({"exception", "device_fault"} & set(self.errors)), "rule 4"
        assert (result.outcome == "error") == bool(self.errors), "rule 4"
        assert (result.outcome in ("error", "stopped")) == self.ending, "rule 6"
        assert {step.split()[0] for step in result.skipped} == {f"n{me}" for me in self.skipped}
        if result.outcome != "success":
            assert result.explanation.startswith(f"random.yaml:{result.node_id + 1}:1: n"), (
                "rule 11"
            )
            assert result.reason, "rule 11"
        if self.errors:
            assert result.code == self.errors[0], "rule 11: the first error is the one to report"
