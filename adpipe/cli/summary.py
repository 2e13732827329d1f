"""What `extract` and `label` print when they end."""

import json
from dataclasses import asdict
from datetime import timedelta

import click
from rich.filesize import decimal

from adpipe.cli.text import printable, stage_line
from adpipe.errors import AdpipeError
from adpipe.stages.plan import Forecast
from adpipe.store.runs import RunRecord

_SHOWN_FAILURES = 10


def finish(
    result: RunRecord | Forecast, where: str, as_json: bool, max_failures: int | None
) -> None:
    """Raises AdpipeError if too many videos failed."""
    click.echo(json.dumps(asdict(result)) if as_json else "\n".join(summary_lines(result, where)))
    if as_json and isinstance(result, RunRecord):
        for line in [*map(printable, result.corrections[:_SHOWN_FAILURES]), *result.licences]:
            click.echo(line, err=True)
    check_failures(result, max_failures)


def summary_lines(result: RunRecord | Forecast, where: str) -> list[str]:
    if isinstance(result, Forecast):
        return _forecast_lines(result)
    return [*_record_lines(result), where]


def check_failures(result: RunRecord | Forecast, max_failures: int | None) -> None:
    if isinstance(result, RunRecord) and result.too_many_failed(max_failures):
        failed = result.failed + result.failed_before
        raise AdpipeError(f"too many videos failed ({failed}); `adpipe status` has the causes")


def _record_lines(record: RunRecord) -> list[str]:
    counts = f"{record.done} done, {record.skipped} skipped, {record.failed} failed"
    others = {
        "failed before and not tried again (--retry-failed)": record.failed_before,
        "left for the next run": record.left,
        "pruned": record.pruned,
        "labelled by an older adpipe (--redo does them again)": record.older,
        "reviewed": record.reviewed,
        "corrections not applied": record.unapplied,
        "other files ignored": record.ignored_files,
    }
    lines = [f"{record.videos} videos in {record.seconds:.1f} s: {counts}"]
    lines += [f"  {count} {what}" for what, count in others.items() if count]
    failures = list(record.failures.items())[:_SHOWN_FAILURES]
    lines += [printable(f"  failed: {video_id}: {cause}") for video_id, cause in failures]
    unlisted = list(record.unlisted.items())[:_SHOWN_FAILURES]
    lines += [printable(f"  not listed, so not pruned: {path}: {why}") for path, why in unlisted]
    lines += [printable(f"  made again: {fault}") for fault in record.repaired[:_SHOWN_FAILURES]]
    lines += [printable(f"  {note}") for note in record.corrections[:_SHOWN_FAILURES]]
    if record.log:
        lines.append(f"Tracebacks: {record.log}")
    lines.append(f"Seconds by stage, over all workers: {stage_line(record.stage_seconds)}")
    if record.runner:
        lines.append(f"Runner: {record.runner}, on {' and '.join(record.devices)}")
    if record.models:
        lines.append(f"Models: {', '.join(record.models.values())}")
    for task in record.newer_starters:
        lines.append(f"There is a newer starter for {task}: --model starter --tasks {task} --redo")
    return lines + record.licences


def _forecast_lines(plan: Forecast) -> list[str]:
    lines = [
        f"{plan.videos} videos: {plan.to_do} to do, {plan.skipped} up to date, "
        f"{plan.failed_before} failed before, {plan.to_prune} to prune, "
        f"{plan.to_correct} to correct"
    ]
    for reason, count in plan.reasons.items():
        more = ", ..." if count > len(plan.examples[reason]) else ""
        lines.append(printable(f"  {count} {reason}: {', '.join(plan.examples[reason])}{more}"))
    time = timedelta(seconds=round(plan.estimated_seconds))
    lines.append(
        f"Rough estimate, from the files' sizes: {time} on this machine's CPU "
        f"({plan.estimated_core_seconds / 3600:.2f} core-hours), "
        f"and {decimal(plan.estimated_bytes)} of storage. Nothing was written."
    )
    return lines
