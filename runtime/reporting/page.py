"""A batch's report as one HTML file, which has no scripts and fetches nothing."""

import time
from importlib.metadata import version
from pathlib import Path

import jinja2

from sapwood.core.files import replace_file
from sapwood.runtime.report import Report
from sapwood.runtime.reporting import findings

SHOWN_TRIALS = 2_000
"""The strip of trials has this many squares. The failures' seeds are all listed."""


def write_page(path: Path, report: Report, title: str, command: str, asked: int) -> None:
    """`asked` is how many trials the batch was to have."""
    trials = report.trials
    source = Path(__file__).with_name("page.html").read_text("utf-8")
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined)
    judged = [trial for trial in trials if trial.goal_met is not None]
    text = template.render(
        title=title,
        command=command,
        made=f"Sapwood {version('sapwood')}, {time.strftime('%Y-%m-%d %H:%M')}",
        asked=asked,
        faults=report.faults,
        trials=trials,
        shown=SHOWN_TRIALS,
        passed=findings.pass_rate(trials),
        mistaken=findings.Rate(sum(trial.false_success for trial in judged), len(judged)),
        settings=findings.by_setting(trials),
        misses=findings.misses(trials),
        skills=findings.skill_times(trials),
        spreads=findings.spreads(trials),
        warnings=list(dict.fromkeys(text for trial in trials for text in trial.warnings)),
        pass_rate=findings.pass_rate,
        label=findings.label,
        why=findings.why,
    )
    replace_file(path, text.encode(errors="backslashreplace"))
