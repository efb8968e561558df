"""Stand-ins for the vendors' services, which their real clients talk to."""

import io
import json
import socketserver
import threading
import zlib
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pandas as pd
import requests

from sample_bars import bars
from store_support import minute_stamps

STOCK, PAUSED, DELISTED, INDEX = "600000.SH", "000001.SZ", "000005.SZ", "000300.SH"
DAYS = pd.bdate_range("2023-03-01", "2023-03-31", name="date").as_unit("ns")
EX_DATE, ST_DATE, DELIST_DATE = DAYS[10], DAYS[15], DAYS[8]
TOKEN = "0123456789abcdef-secret"


class Market:
    """What every vendor holds, and the faults that it will commit."""

    def __init__(self):
        # 10转3派2 on a close of 15.47 leaves 11.75.
        stock = bars([15.47] * 10 + [12.93] + [12.5] * 12, DAYS, volume=123_400.0)
        stock.loc[EX_DATE, "preclose"] = 11.75
        paused = bars(np.arange(1000, 1023) / 100, DAYS).drop(DAYS[[7, 8]])
        paused["preclose"] = paused.close.shift().fillna(10)
        self.daily = {STOCK: stock, PAUSED: paused, DELISTED: bars([2.0] * 8, DAYS[:8])}
        self.daily[INDEX] = bars([4000.0] * 23, DAYS)
        self.listed = {STOCK: "1999-11-10", PAUSED: "1991-04-03", DELISTED: "1991-05-06"}
        self.dividends = {STOCK: [(EX_DATE, 0.2, 0.0, 0.3)]}
        self.rights = {}
        self.names = [(PAUSED, "某股份", "19910403"), (PAUSED, "*ST某", compact(ST_DATE))]
        self.sessions = DAYS
        self.faults = []
        """Each is (words of a request, fault), and is used once."""
        self.log = []

    def fault_for(self, request):
        self.log.append(request)
        for words, fault in self.faults:
            if all(word in request for word in words.split()):
                self.faults.remove((words, fault))
                return fault
        return None

    def asked(self, words):
        return [line for line in self.log if all(word in line for word in words.split())]

    def between(self, symbol, first, last, minutes=0):
        daily = self.daily.get(symbol, self.daily[STOCK][:0]).loc[first[:10] : last[:10]]
        if not minutes:
            return daily
        count = 240 // minutes
        rows = daily.loc[daily.index.repeat(count)].set_axis(minute_stamps(daily.index, minutes))
        return rows.assign(volume=100.0, amount=100 * rows.close).drop(columns="preclose")

    def securities(self):
        for symbol, listed in self.listed.items():
            yield symbol, pd.Timestamp(listed), DELIST_DATE if symbol == DELISTED else None


def iso(day):
    return "" if day is None else f"{day:%Y-%m-%d}"


def compact(day):
    return None if day is None else f"{day:%Y%m%d}"


class BaostockServer(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, market):
        super().__init__(("127.0.0.1", 0), _BaostockConnection)
        self.market = market
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()


class _BaostockConnection(socketserver.StreamRequestHandler):
    def handle(self):
        self.market, logged_in = self.server.market, False
        for line in self.rfile:
            _, kind, rest = line.decode().split("\1", 2)
            method, user, *arguments = rest[10:].split("\1")[:-1]
            if method.startswith("query"):
                arguments[0] = f"page={arguments[0]}"
            fault = self.market.fault_for(" ".join([method, *arguments]))
            logged_in = (logged_in or method == "login") and fault != "10001001"
            if fault == "silence":
                continue
            if not logged_in or (fault or "").isdigit():
                self.wfile.write(self.message("04", [fault or "10001001", "错误"]))
                continue
            body = self.page(method, fault, *arguments) if method.startswith("query") else []
            reply = self.message(f"{int(kind) + 1:02}", ["0", "success", method, user, *body])
            if fault == "drop":
                self.wfile.write(reply[: len(reply) // 2])
                return
            self.wfile.write(reply)

    def message(self, kind, body):
        content = "\1".join(body).encode()
        content = zlib.compress(content + b"\n") if kind == "96" else content
        return (
            f"00.9.40\1{kind}\1{len(content):010}".encode() + content + b"\1" + b"0<![CDATA[]]>\n"
        )

    def page(self, method, fault, page, size, *arguments):
        rows, echo = getattr(self, method)(*arguments)
        number = int(page.removeprefix("page="))
        rows = [] if fault == "empty" else rows[(number - 1) * int(size) : number * int(size)]
        return [str(number), size, json.dumps({"record": rows}) if rows else "", *echo]

    def query_trade_dates(self, first, last):
        days = pd.date_range(self.market.sessions[0], self.market.sessions[-1])
        rows = [[iso(day), str(int(day in self.market.sessions))] for day in days]
        return rows, [first, last, "calendar_date,is_trading_day"]

    def query_stock_basic(self, code, name):
        rows = [["sh.000300", "沪深300", "2005-04-08", "", "2", "1"]]
        for symbol, listed, delisted in self.market.securities():
            code = f"{symbol[-2:].lower()}.{symbol[:6]}"
            rows.append([code, "某股份", iso(listed), iso(delisted), "1", str(int(not delisted))])
        return rows, ["", "", "code,code_name,ipoDate,outDate,type,status"]

    def query_history_k_data_plus(self, code, fields, first, last, frequency, flag):
        symbol, minutes = _symbol(code), 0 if frequency == "d" else int(frequency)
        rows = self.market.between(symbol, first, last, minutes)
        if not minutes and symbol in self.market.daily:
            whole = self.market.daily[symbol]
            rows = whole.assign(tradestatus=1, turn=0.5).reindex(
                self.market.sessions[self.market.sessions <= whole.index[-1]]
            )
            held = dict.fromkeys(["open", "high", "low", "close", "preclose"], rows.close.ffill())
            rows = rows.fillna({**held, "volume": 0, "amount": 0, "tradestatus": 0})[first:last]
        if flag != "3":
            rows = rows * 7
        rows = rows.assign(isST=(rows.index >= ST_DATE) * (symbol == PAUSED) * 1)
        texts = rows.map(lambda value: "" if value != value else f"{value:.4f}").assign(
            date=rows.index.strftime("%Y-%m-%d"),
            time=rows.index.strftime("%Y%m%d%H%M%S000"),
            adjustflag=flag,
        )
        cells = texts.reindex(columns=fields.split(",")).to_numpy().tolist()
        return cells, [code, fields, first, last, frequency, flag]

    def query_dividend_data(self, code, year, kind):
        rows = [
            [iso(day - pd.Timedelta(days=1)), iso(day), iso(day), str(cash), "0.18或0.2"]
            + [str(shares or "") for shares in (bonus, transfer)]
            for day, cash, bonus, transfer in self.market.dividends.get(_symbol(code), [])
            if (str(day.year), "operate") == (year, kind)
        ]
        fields = "RegistDate OperateDate PayDate CashPsBeforeTax CashPsAfterTax StocksPs"
        names = [f"divid{name}" for name in [*fields.split(), "ReserveToStockPs"]]
        return rows, [code, year, kind, ",".join(names)]


def _symbol(code):
    return f"{code[3:]}.{code[:2].upper()}"


class Web:
    """Takes the place of the transport under `requests`, for tushare and for akshare's sites."""

    def __init__(self, market):
        self.market = market
        self.timeouts = set()
        self.forbidden = set()
        self.change_allows_for_ex_dates = False

    def send(self, request, timeout=None, **_):
        self.timeouts.add(timeout)
        url = urlsplit(request.url)
        is_tushare = url.hostname == "api.waditu.com"
        query = json.loads(request.body) if is_tushare else dict(parse_qsl(url.query))
        shown = query["params"] if is_tushare else query
        fault = self.market.fault_for(" ".join([url.path, *(f"{k}={v}" for k, v in shown.items())]))
        if fault == "drop":
            raise requests.ConnectionError("Remote end closed connection without response")
        body = self.tushare(query, fault) if is_tushare else self.site(url, query, fault)
        if isinstance(body, dict):
            body = json.dumps(body)
        response = requests.Response()
        response.status_code = 502 if fault == "502" else 200
        response.encoding, response.url, response.request = "utf-8", request.url, request
        content = body.encode() if isinstance(body, str) else body
        response.raw = io.BytesIO(content[: len(content) // 2] if fault == "cut" else content)
        return response

    def tushare(self, query, fault):
        call, given = query["api_name"], query["params"]
        if query["token"] != TOKEN:
            return {"code": 40101, "msg": f"您的token不对，请确认。{query['token']}"}
        if call in self.forbidden:
            return {"code": 40203, "msg": "抱歉，您没有访问该接口的权限"}
        if fault in ("每分钟", "每天"):
            return {
                "code": 40203,
                "msg": f"抱歉，您{fault}最多访问该接口200次，权限的具体详情访问：",
            }
        rows = self.tushare_rows(call, given)[::-1]
        rows = rows[given.get("offset", 0) :][: 0 if fault == "empty" else given.get("limit")][
            :6000
        ]
        items = json.loads(rows.to_json(orient="values"))
        return {"code": 0, "msg": "", "data": {"fields": list(rows), "items": items}}

    def tushare_rows(self, call, given):
        market = self.market
        if call == "trade_cal":
            days = pd.date_range(market.sessions[0], market.sessions[-1])
            is_open = days.isin(market.sessions) * 1
            return pd.DataFrame({"cal_date": days.strftime("%Y%m%d"), "is_open": is_open})
        if call == "stock_basic":
            rows = [
                (symbol, "某股份", compact(listed), compact(delisted))
                for symbol, listed, delisted in market.securities()
                if given.get("list_status", "L") == ("D" if delisted else "L")
            ]
            return pd.DataFrame(rows, columns=["ts_code", "name", "list_date", "delist_date"])
        if call == "namechange":
            return pd.DataFrame(market.names, columns=["ts_code", "name", "start_date"])
        if call == "dividend":
            rows = [
                (stage, "20221231", compact(day), None, None, cash, cash * 0.9, b + t, b or None, t)
                for day, cash, b, t in market.dividends.get(given["ts_code"], [])
                for stage, cash in (("预案", cash * 3), ("实施", cash), ("实施", cash))
            ]
            names = "div_proc end_date ex_date record_date pay_date cash_div_tax cash_div stk_div"
            return pd.DataFrame(rows, columns=[*names.split(), "stk_bo_rate", "stk_co_rate"])
        return self.tushare_bars(call, given)

    def tushare_bars(self, call, given):
        first, last = (
            given.get(name, given.get("trade_date")) for name in ("start_date", "end_date")
        )
        symbols = [given["ts_code"]] if "ts_code" in given else list(self.market.listed)
        minutes = int(given.get("freq", "0min").removesuffix("min"))
        frames = {symbol: self.market.between(symbol, first, last, minutes) for symbol in symbols}
        rows = pd.concat(frames, names=["ts_code"]).reset_index()
        rows = rows.rename(columns={"volume": "vol", "preclose": "pre_close"})
        if minutes:
            return rows.assign(trade_time=rows.pop("date").astype(str))
        rows["trade_date"] = rows.pop("date").dt.strftime("%Y%m%d")
        if call == "stk_limit":
            limits = {"up_limit": rows.pre_close * 1.1, "down_limit": rows.pre_close * 0.9}
            return rows[["ts_code", "trade_date"]].assign(**limits)
        return rows.assign(vol=rows.vol / 100, amount=rows.amount / 1000)

    def site(self, url, query, fault):
        if url.hostname == "push2his.eastmoney.com":
            return {"data": None} if fault == "empty" else self.eastmoney(query)
        if url.hostname == "www.csindex.com.cn":
            return self.csindex(query)
        if url.hostname == "finance.sina.com.cn":
            return f'var datelist="{",".join(map(iso, self.market.sessions))}";'
        if url.hostname == "vip.stock.finance.sina.com.cn":
            return self.sina_actions(url.path[-12:-6])
        return self.exchange(url.hostname, query)

    def eastmoney(self, query):
        assert query.get("fqt", "0") == "0"
        symbol = query["secid"][2:] + {"0": ".SZ", "1": ".SH", "2": ".CSI"}[query["secid"][0]]
        if symbol not in self.market.daily:
            return {"data": None}
        minutes = int(query.get("klt", 1)) % 101
        span = ("1990", "2050") if minutes else (query["beg"], query["end"])
        rows = self.market.between(symbol, *span, minutes)
        daily = self.market.daily[symbol]
        base = daily.preclose if self.change_allows_for_ex_dates else daily.close.shift()
        rows = rows.assign(
            volume=rows.volume / 100, change=(daily.close - base).round(2), other=0.5
        )
        rows = rows[
            [
                "open",
                "close",
                "high",
                "low",
                "volume",
                "amount",
                "other",
                "other",
                "change",
                "other",
            ]
        ]
        if minutes == 1:
            rows = rows[-5 * 240 :].copy()
            rows.iloc[:-240, 0] = 0
        rows = rows.iloc[:, : 7 if query["fields2"].endswith("f58") else 10]
        lines = rows.fillna(0).to_csv(header=False).splitlines()
        return {"data": {"trends" if minutes == 1 else "klines": lines}}

    def csindex(self, query):
        code = query["indexCode"]
        closes = self.market.between(f"{code}.CSI", query["startDate"], query["endDate"]).close
        rows = [
            [compact(day), code, *[None] * 7, close, *[None] * 6] for day, close in closes.items()
        ]
        return {"data": rows}

    def sina_actions(self, code):
        def table(levels, width, rows):
            head = "".join(f"<tr>{f'<th>h{level}</th>' * width}</tr>" for level in range(levels))
            rows = rows or [["暂时没有数据！"] * width]
            body = "".join(f"<tr><td>{'</td><td>'.join(map(str, row))}</td></tr>" for row in rows)
            return f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"

        paid = [
            [
                "2023-01-05",
                bonus * 10,
                transfer * 10,
                cash * 10,
                stage,
                iso(day),
                "--",
                "--",
                "查看",
            ]
            for symbol, events in self.market.dividends.items()
            for day, cash, bonus, transfer in events
            for stage in ("实施", "不分配")
            if symbol.startswith(code)
        ]
        offered = self.market.rights.get(code)
        return table(1, 1, [["menu"]]) * 12 + table(3, 9, paid) + table(2, 11, offered)

    def exchange(self, host, query):
        if host == "www.bse.cn":
            row = dict.fromkeys(map(str, range(48)), "") | {"0": "20990101", "22": "20990101"}
            row |= {"38": "920002", "40": "某北交"}
            return f"null({json.dumps([{'totalPages': 1, 'content': [row]}])})"
        if host == "query.sse.com.cn":
            code = {"1": "600000", "8": "688999"}.get(query["STOCK_TYPE"], "600000")
            row = dict.fromkeys(["SEC_NAME_CN", "SEC_NAME_FULL", "COMPANY_ABBR", "FULL_NAME"], "某")
            listed = "19991110" if code == "600000" else "20990101"
            # Among the delisted, 600000 stands for a B share of that company.
            row |= {"A_STOCK_CODE": code, "COMPANY_CODE": code, "LIST_DATE": listed}
            return {"result": [row | {"DELIST_DATE": "20150101"}]}
        assert host == "www.szse.cn", host
        if query["CATALOGID"] == "1110":
            names = [
                "板块",
                "A股代码",
                "A股简称",
                "A股上市日期",
                "A股总股本",
                "A股流通股本",
                "所属行业",
            ]
            rows = [["主板", 1, "某股份", "1991-04-03", 1, 1, "J"]] * 11
        else:
            names = ["证券代码", "证券简称", "上市日期", "终止上市日期"]
            rows = [[5, "某退", "1991-05-06", iso(DELIST_DATE)]]
        workbook = io.BytesIO()
        pd.DataFrame(rows, columns=names).to_excel(workbook, index=False)
        return workbook.getvalue()
