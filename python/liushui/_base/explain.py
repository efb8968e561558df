"""What an action will do, and what it took."""

from typing import Any

from liushui._base.native import core


class Explanation(str):
    """Text that a prompt or a notebook shows as it is."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)


def run_stats(account: core.Account, indicator_seconds: float | None) -> dict[str, Any]:
    """The engine's figures, and the same by stage."""
    stats: dict[str, Any] = account.stats()
    cells = stats["symbols"] * stats["rows"]
    stages = [
        _stage("survey", stats["survey_seconds"], stats["symbols"]),
        _stage(
            "shuffle",
            stats["shuffle_seconds"],
            stats["cells_shuffled"],
            bytes=8 * stats["cells_shuffled"],
            cache_hits=stats["tile_files_reused"],
            cache_misses=stats["tile_files_built"] + stats["tile_files_repaired"],
            spilled_bytes=stats["shuffle_spilled_bytes"],
        ),
        _stage(
            "kernels",
            stats["kernel_seconds"],
            cells + stats["symbols"] * stats["warm_up_rows"],
            bytes=stats["tile_bytes_read"],
        ),
        _stage(
            "replay",
            max(stats["stream_seconds"] - stats["kernel_seconds"], 0),
            cells,
            bytes=stats["spilled_bytes"],
            spilled_bytes=stats["spilled_bytes"],
        ),
    ]
    if indicator_seconds is not None:
        stages.insert(0, _stage("indicators", indicator_seconds, stats["symbols"]))
    return stats | {"stages": stages}


def explain_run(stats: dict[str, Any]) -> Explanation:
    lines = [
        f"{'Stage':<12}{'seconds':>9}{'rows':>14}{'bytes':>16}{'reused':>8}{'built':>7}"
        f"{'spilled':>16}"
    ]
    lines += [
        "{name:<12}{seconds:>9.3f}{rows:>14,}{bytes:>16,}{cache_hits:>8}{cache_misses:>7}"
        "{spilled_bytes:>16,}".format_map(stage)
        for stage in stats["stages"]
    ]
    lines.append(f"Peak memory: {stats['peak_bytes']:,} bytes of {stats['memory_limit']:,}")
    return Explanation(stats["plan"] + "\n" + "\n".join(lines) + "\n")


def _stage(name: str, seconds: float, rows: int, **more: int) -> dict[str, Any]:
    nothing = dict.fromkeys(["bytes", "cache_hits", "cache_misses", "spilled_bytes"], 0)
    return {"name": name, "seconds": seconds, "rows": rows} | nothing | more
