import click

from wordsight_cli.options import json_option
from wordsight_cli.output import plain, print_json, wants_json

COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


@click.command()
@json_option
def command() -> None:
    """Check each part, and say what to fix."""
    from wordsight_cli.checks import examine

    findings = []
    for finding in examine():
        findings.append(finding)
        if not wants_json():
            status = click.style(f"{finding.status:8}", fg=COLOURS[finding.status])
            click.echo(f"{status} {finding.part:9} {plain(finding.detail)}")
            if finding.fix:
                click.echo(f"{'':18} {plain(finding.fix)}")
    is_well = all(finding.status != "failed" for finding in findings)
    if wants_json():
        print_json({"ok": is_well, "checks": [finding._asdict() for finding in findings]})
    raise click.exceptions.Exit(0 if is_well else 1)
