"""One workload's results, as text and as JSON."""

from collections.abc import Sequence
from dataclasses import asdict

from bench.verdicts import Entry, Verdict, subject_of, verdicts
from bench.workload import Trial, Workload

_MEGABYTE = 1e6


def as_text(entries: Sequence[Entry], workload: Workload) -> str:
    ours = subject_of(entries)
    columns = "  {:<14} {:<9}{:>10}{:>20}{:>16}{:>11}{:>12}"
    lines = [columns.format("engine", "role", "median s", "range s", "Lakelet's speed", "peak MB", "written MB")]
    for entry in entries:
        if entry.error:
            lines.append(f"  {entry.engine.name:<14} FAILED: {entry.error}")
            continue
        if entry.stopped_after:
            lines.append(f"  {entry.engine.name:<14} stopped after {entry.stopped_after:.0f} s")
            continue
        times = [trial.seconds for trial in entry.trials]
        figures = (
            f"{entry.seconds:.4f}",
            f"{min(times):.3f} to {max(times):.3f}",
            f"{entry.seconds / ours.seconds:.2f}×" if ours else "",
            f"{entry.peak_memory_bytes / _MEGABYTE:.0f}",
            f"{entry.bytes_written / _MEGABYTE:.2f}" if entry.bytes_written else "",
        )
        lines.append(columns.format(entry.engine.name, entry.engine.role, *figures).rstrip())
    if ours is None:
        return "\n".join([*lines, "  no verdict: Lakelet must finish"])
    judged = verdicts(entries, workload)
    lines += [f"  {_sentence(verdict)}" for verdict in judged]
    others = [name for name in ours.trials[0].figures if all(name != verdict.measure for verdict in judged)]
    return "\n".join([*lines, *(f"  {ours.figure(name):.4g} {name}" for name in others if ours.figure(name))])


def _sentence(verdict: Verdict) -> str:
    limits = [
        f"{name} {limit:.6g}: {'met' if verdict.reaches(limit) else 'MISSED'}"
        for name, limit in (("target", verdict.target), ("goal", verdict.goal))
        if limit is not None
    ]
    value = f"{'over ' if verdict.is_underestimate else ''}{verdict.value:.2f}"
    return f"{value} {verdict.measure}{f' ({verdict.rival})' if verdict.rival else ''}; {', '.join(limits)}"


def as_json(entries: Sequence[Entry], workload: Workload) -> dict[str, object]:
    engines = {
        entry.engine.name: {
            "role": entry.engine.role,
            "error": entry.error,
            "stopped_after_seconds": entry.stopped_after,
            "median_seconds": None if entry.error or entry.stopped_after else entry.seconds,
            "trials": list(map(_trial_as_json, entry.trials)),
        }
        for entry in entries
    }
    return {"verdicts": list(map(asdict, verdicts(entries, workload))), "engines": engines}


def _trial_as_json(trial: Trial) -> dict[str, object]:
    return {
        "seconds": trial.seconds,
        "process_seconds": trial.run.process_seconds,
        "peak_memory_bytes": trial.run.peak_memory_bytes,
        "bytes_written": trial.bytes_written,
        "figures": trial.figures,
        "step_seconds": trial.run.steps,
    }
