"""The person who watches the run, as skills see them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sapwood.core.errors import Failure
from sapwood.core.resources import Resource
from sapwood.core.tasks import next_tick, publish


@dataclass(slots=True, eq=False)
class Prompt:
    """A question that waits for its answer. With no choices, any text answers it."""

    question: str
    choices: tuple[str, ...] = ()
    answer: str | None = None
    refusal: str | None = None
    """Why there will be no answer."""

    def __str__(self) -> str:
        return f"{self.question} [{'/'.join(self.choices) or 'type a reply, then Enter'}]"

    def offer(self, text: str) -> bool:
        """Take a reply if it is a choice, or the start of just one. Returns whether it was."""
        typed = text.strip()
        matches = [c for c in self.choices if c.casefold() == typed.casefold()] or [
            c for c in self.choices if typed and c.casefold().startswith(typed.casefold())
        ]
        if len(matches) == 1 or not self.choices:
            self.answer = matches[0] if matches else typed
        return self.answer is not None


class Operator(Resource):
    """Questions from parallel branches are put one at a time, in the order asked."""

    def __init__(self) -> None:
        self.name = "operator"
        self._prompts: list[Prompt] = []

    @property
    def prompt(self) -> Prompt | None:
        """The question that is being put now."""
        return next((p for p in self._prompts if p.answer is None and p.refusal is None), None)

    async def ask(
        self,
        question: str,
        choices: Sequence[str] = (),
        each_tick: Callable[[], None] = lambda: None,
    ) -> str:
        """Wait for the answer. Fails with `no_answer` if nobody is there to give one."""
        prompt = Prompt(question, tuple(choices))
        self._prompts.append(prompt)
        try:
            while prompt.answer is None:
                if prompt.refusal is not None:
                    raise Failure(f'"{question}" has no answer: {prompt.refusal}', code="no_answer")
                each_tick()
                await next_tick()
        finally:
            self._prompts.remove(prompt)
        publish("operator", {"question": question, "answer": prompt.answer})
        return prompt.answer
