"""Digital outputs, and questions for the operator."""

from sapwood.skills.api import Io, Operator, OutputName, skill


@skill
async def set_output(io: Io, output: OutputName, value: bool = True) -> None:
    """Set a digital output, and wait until the device confirms it.

    Args:
        output: Its name in the cell.
        value: `true` for on, `false` for off.
    """
    await io.set(output, value)


@skill
async def ask(operator: Operator, question: str, choices: tuple[str, ...] = ()) -> str:
    """Put a question to the operator, and give the answer.

    Fails with `no_answer` if nobody is there. In simulation, a scene's events answer.

    Args:
        question: What to show.
        choices: The answers that are allowed. With none, any text will do.
    """
    return await operator.ask(question, choices)
