"""The Markdown tables of a result file."""

from collections.abc import Iterable
from typing import Any

from gpucd.benchmark.results import DEVICE_KEYS, Record, Results, list_failures

_SUITE_TITLES = {"detection": "Detection", "pairs": "Pair counts", "sampling": "Sampling", "sweeps": "Sweeps"}
_KERNELS_SHOWN = 4


def render_tables(results: Results) -> str:
    """The environment, the checks, the headline figures, a table per suite and the time by kernel."""
    records = results["workloads"]
    keys = [key for key in DEVICE_KEYS if key in records[0]]
    blocks = [_render_environment(results["environment"]), _render_checks(results["checks"])]
    blocks.append("\n".join(f"- **Failure:** {' '.join(line.split())}" for line in list_failures(results)))
    groups = {"Headline figures": [record for record in records if record["headline"]]}
    for suite, title in _SUITE_TITLES.items():
        groups[title] = [record for record in records if record["suite"] == suite]
    blocks += [_render_times(title, group, keys) for title, group in groups.items() if group]
    blocks.append(_render_profiles(records))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _render_environment(environment: dict[str, Any]) -> str:
    lines = []
    if gpu := environment["gpu"]:
        driver = f"driver {gpu['driver_version'] or 'unknown'} (CUDA {gpu['driver_cuda_version']})"
        lines.append(f"- GPU: {gpu['name']}, {driver}, CuPy {gpu['cupy_version']}")
    lines.append(f"- CPU: {environment['cpu_model']}, {environment['cpu_threads']} threads")
    lines.append(f"- gpucd {environment['gpucd_version']}, numba {environment['numba_version']}")
    return "\n".join(lines)


def _render_checks(checks: list[Record]) -> str:
    if not checks:
        return "Results were not compared between devices."
    outcomes = [record["equal"] for record in checks]
    return (
        f"Checks of GPU against CPU results: {outcomes.count(True)} equal, "
        f"{outcomes.count(False)} different, {outcomes.count(None)} not completed."
    )


def _render_times(title: str, records: list[Record], keys: list[str]) -> str:
    header = ["Call", "Input", f"{keys[0].upper()}, ms", "Per second"]
    if len(keys) == 2:
        header += ["CPU, ms", "Speedup", "Equal results"]
    return _render_table(title, header, (_format_times(record, keys) for record in records))


def _format_times(record: Record, keys: list[str]) -> list[str]:
    seconds = record[keys[0]].get("seconds")
    rate = f"{_format_rate(record['item_count'] / seconds)} {record['unit']}" if seconds else ""
    cells = [f"`{record['call']}`", record["input"], _format_measurement(record[keys[0]]), rate]
    if len(keys) == 2:
        cpu_seconds = record["cpu"].get("seconds")
        speedup = f"{cpu_seconds / seconds:,.1f}x" if seconds and cpu_seconds else ""
        equal = {True: "yes", False: "**no**", None: ""}[record["equal"]]
        cells += [_format_measurement(record["cpu"]), speedup, equal]
    return cells


def _format_measurement(measurement: dict[str, Any]) -> str:
    if (status := measurement["status"]) == "done":
        return _format_number(1000 * measurement["seconds"])
    return f"skipped: {measurement['reason']}" if status == "skipped" else status


def _format_number(value: float) -> str:
    """At least three significant digits, from 1 up."""
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def _format_rate(rate: float) -> str:
    for scale, name in ((1e9, "billion"), (1e6, "million")):
        if rate >= scale:
            return f"{_format_number(rate / scale)} {name}"
    return _format_number(rate)


def _render_profiles(records: list[Record]) -> str:
    """A row for the largest profiled workload of each series."""
    profiled = (record for record in records if "profile" in record.get("gpu", {}))
    largest = {(record["call"], record["variant"]): record for record in profiled}
    header = ["Call", "Input", "Launches", "Host and CuPy", "Longest kernels"]
    return _render_table("Time by kernel", header, map(_format_profile, largest.values())) if largest else ""


def _format_profile(record: Record) -> list[str]:
    profile = record["gpu"]["profile"]
    kernels, seconds = profile["kernels"], profile["seconds"]
    longest = sorted(kernels, key=lambda name: -kernels[name]["seconds"])[:_KERNELS_SHOWN]
    text = ", ".join(f"`{name}` {kernels[name]['seconds'] / seconds:.0%}" for name in longest)
    if phases := profile["phase_fractions"]:
        text += "; phases: " + ", ".join(f"{name} {fraction:.0%}" for name, fraction in phases.items())
    launch_count = sum(kernel["launch_count"] for kernel in kernels.values())
    host_fraction = profile["host_and_cupy_seconds"] / seconds
    return [f"`{record['call']}`", record["input"], f"{launch_count:,}", f"{host_fraction:.0%}", text]


def _render_table(title: str, header: list[str], rows: Iterable[list[str]]) -> str:
    first, *others = ("| " + " | ".join(row) + " |" for row in (header, *rows))
    return "\n".join([f"### {title}", "", first, "|---" * len(header) + "|", *others])
