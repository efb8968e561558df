"""The average cross in Hikyuu: its C++ parts, one system and account for each symbol.

That is less than liushui does: no Python runs for a bar or a trade, cash is not shared, every
purchase is of the same number of shares, and no equity curve is asked for.
"""

from pathlib import Path
from typing import Any

import hikyuu as hku

from bench.jobs.meter import Meter
from bench.jobs.protocol import Request, Sample, versions

# Preloading the bars takes nine times the memory, and is no faster for one pass.
CONFIG = """
[hikyuu]
tmpdir = {scratch}
datadir = {store}
[block]
type = sqlite3
db = {store}/stock.db
[baseinfo]
type = sqlite3
db = {store}/stock.db
[preload]
day = False
[kdata]
type = hdf5
sh_day = {store}/sh_day.h5
sz_day = {store}/sz_day.h5
"""


def cross(request: Request) -> Sample:
    config = _configure(request.beside("hikyuu"))
    codes = [f"{path.stem[7:]}{path.stem[:6]}" for path in request.files]
    fills = 0
    with Meter(watch_memory=True) as meter:
        hku.load_hikyuu(
            config_file=str(config),
            load_history_finance=False,
            load_weight=False,
            start_spot=False,
        )
        hku.sm.wait_data_ready()
        system, every_bar = _system(), hku.Query(0)
        for code in codes:
            system.run(hku.sm[code], every_bar)
            fills += len(system.tm.get_trade_list()) - 1  # the first opens the account
    return Sample(
        meter.seconds,
        fills,
        "fills",
        versions("hikyuu"),
        resident_growth=meter.resident_growth,
        peak_resident=meter.peak_resident,
    )


def _configure(store: Path) -> Path:
    for path in store.glob("*.h5"):
        with open(path, "rb") as file:
            while file.read(1 << 16):  # into the page cache, without raising the peak
                pass
    config = Path("hikyuu.ini").absolute()
    config.write_text(CONFIG.format(store=store, scratch=config.parent))
    return config


def _system() -> Any:
    """A system that trades at the next open. A loop over symbols beats `parallel_run_sys`."""
    return hku.SYS_Simple(
        tm=hku.crtTM(hku.Datetime(20140101), 1_000_000, hku.TC_FixedA2017(commission=0.00025)),
        sg=hku.SG_Cross(hku.MA(hku.CLOSE(), 5), hku.MA(hku.CLOSE(), 20)),
        mm=hku.MM_FixedCount(500),
        sp=hku.SP_FixedPercent(0.001),
    )
