"""The names that vendors give their columns, and the vendors that those names give away."""

import functools
import re
from dataclasses import dataclass

from liushui._tabular.cells import column_name

# Of two columns with one meaning, the one named earlier here is read.
_SPELLINGS = {
    "symbol": "con_code 成分券代码 成份券代码 ts_code order_book_id wind_code s_info_windcode "
    "thscode symbol code ticker asset instrument security stock_code sec_code stkcd 股票代码 "
    "证券代码 a股代码 代码 品种代码 公司代码 基金代码",
    "exchange": "exchange 交易所",
    "name": "name code_name display_name sec_name stock_name con_name 名称 股票名称 证券名称 "
    "证券简称 股票简称 a股简称 公司简称 简称 品种名称 成分券名称",
    "date": "date trade_date trading_date trade_dt trading_day trddt day cal_date calendar_date "
    "update_date 日期 交易日期 交易日 变更日期 更新日期",
    "time": "datetime trade_time time timestamp eob 时间 交易时间 日期时间",
    # Bars
    "open": "open open_price s_dq_open opnprc 开盘 开盘价 今开",
    "high": "high high_price s_dq_high hiprc 最高 最高价 高",
    "low": "low low_price s_dq_low loprc 最低 最低价 低",
    "close": "close close_price s_dq_close clsprc 收盘 收盘价",
    "preclose": "preclose prev_close previous_close s_dq_preclose 前收盘 前收盘价 前收 昨收 昨收价 "
    "昨收盘",
    "volume": "volume vol s_dq_volume dnshrtrd 成交量 总手 成交股数 总量 交易量",
    "amount": "amount money total_turnover amt s_dq_amount dnvaltrd 成交额 成交金额 金额 总金额",
    "vwap": "vwap",
    "adj_close": "adj_close",
    "factor": "back_adjust_factor hfq_factor adj_factor factor ex_cum_factor s_dq_adjfactor "
    "fore_adjust_factor 复权因子 后复权因子",
    "qfq_factor": "qfq_factor",
    "adjustflag": "adjustflag",
    "tradestatus": "tradestatus 交易状态",
    "paused": "paused suspend_flag is_suspended 是否停牌",
    "is_st": "is_st st 是否st",
    "up_limit": "up_limit high_limit limit_up 涨停价",
    "down_limit": "down_limit low_limit limit_down 跌停价",
    "turn": "turn turnover_rate 换手率 换手",
    "pct_chg": "pct_chg p_change pct_change 涨跌幅 涨幅",
    "change": "change price_change 涨跌额 涨跌",
    "amplitude": "amplitude 振幅",
    "market_value": "market_value 总市值",
    "float_market_value": "float_market_value 流通市值",
    "trades": "trades num_trades 成交次数 成交笔数",
    "avg_price": "avg_price avg 均价",
    "peTTM": "pe_ttm",
    "pbMRQ": "pb_mrq",
    "psTTM": "ps_ttm",
    "pcfNcfTTM": "pcf_ncf_ttm",
    # Listings and the calendar
    "list_date": "list_date ipo_date listed_date 上市日期 a股上市日期 上市时间",
    "delist_date": "delist_date delisted_date 退市日期 终止上市日期 暂停上市日期",
    "is_open": "is_open is_trading_day 是否交易 是否开市",
    "pretrade_date": "pretrade_date",
    # Corporate actions
    "ex_date": "ex_date divid_operate_date ex_dividend_date 除权除息日 除权日 除息日",
    "record_date": "record_date divid_regist_date book_closure_date 股权登记日",
    "pay_date": "pay_date divid_pay_date payable_date 派息日 现金红利发放日",
    "progress": "div_proc 进度 方案进度",
    "plan": "分红方案 分红方案说明 分配方案 实施方案分红说明",
    "cash": "cash cash_div_tax divid_cash_ps_before_tax interest cash_per_share 每股派息 每股分红",
    "bonus": "bonus stk_bo_rate divid_stocks_ps stock_bonus bonus_per_share 每股送股",
    "transfer": "transfer stk_co_rate divid_reserve_to_stock_ps stock_gift 每股转增",
    "new_shares": "stk_div 每股送转",
    "rights": "rights allot_num 每股配股",
    "rights_price": "rights_price allot_price 配股价 配股价格",
    "cash_per_10": "cash_per_10 每10股派息 每10股分红 现金分红现金分红比例",
    "bonus_per_10": "bonus_per_10 每10股送股 送转股份送股比例 送转股份送转比例",
    "transfer_per_10": "transfer_per_10 每10股转增 送转股份转股比例",
    "new_shares_per_10": "每10股送转 送转股份送转总比例",
    "rights_per_10": "rights_per_10 每10股配股 配股方案",
    "cash_per_some": "dividend dividends 派息 分红 现金分红 红利 派息比例",
    "bonus_per_some": "送股 送股比例",
    "transfer_per_some": "转增 转增比例",
    "new_shares_per_some": "送转 送转股",
    "rights_per_some": "配股 配股比例",
    # Dated tables
    "index": "index_code 指数代码",
    "index_name": "index_name 指数名称",
    "weight": "weight 权重",
    "start": "in_date start_date start from from_date 纳入日期 调入日期 计入日期 开始日期 起始日期",
    "end": "end_date end to to_date 结束日期 截止日期",
    "out_date": "out_date 剔除日期 调出日期",
    "change_reason": "change_reason",
    "industry": "industry industry_name l1_name 行业 所属行业 行业名称 一级行业 申万一级行业 "
    "industry_code 行业代码",
    "industry2": "industry2 l2_name 二级行业 申万二级行业",
    "industry3": "industry3 l3_name 三级行业 申万三级行业",
    "announced": "ann_date pub_date announce_date announcement_date notice_date info_date ann_dt "
    "公告日期 公告日 最新公告日期 披露日期",
    "republished": "f_ann_date actual_ann_dt 实际公告日期",
    "period_end": "stat_date report_period period_end report_date quarter period 报告期 报告日 "
    "报告日期",
    "report_type": "report_type",
    "update_flag": "update_flag",
    "value": "value",
}

_MULTIPLES = {
    "千": 1e3,
    "万": 1e4,
    "百万": 1e6,
    "亿": 1e8,
    "'000": 1e3,
    "000": 1e3,
    "thousands": 1e3,
    "million": 1e6,
    "millions": 1e6,
}
_BASES = {"股": 1.0, "份": 1.0, "shares": 1.0, "手": 100.0, "lots": 100.0, "元": 1.0, "yuan": 1.0}
_UNITS = {
    **_BASES,
    **_MULTIPLES,
    **{
        word + base: times * size
        for word, times in _MULTIPLES.items()
        for base, size in _BASES.items()
    },
}


@dataclass(frozen=True)
class Label:
    """A column's heading, such as 成交额(百万)."""

    key: str
    meaning: str | None
    rank: int
    remark: str

    @property
    def unit(self) -> float | None:
        return _UNITS.get(self.remark)

    @property
    def multiple(self) -> float | None:
        """The size of a unit such as 万, which does not say whether it counts shares or lots."""
        return _MULTIPLES.get(self.remark)


@dataclass(frozen=True)
class Vendor:
    name: str
    marks: tuple[str, ...] = ()
    """Sets of columns, any one of which gives the vendor away."""
    banner: str = ""
    volume: float | None = 1.0
    amount: float | None = 1.0


TDX = Vendor("tdx", banner="通达信|[日钟]线 +[前后不]复权")
QLIB = Vendor("qlib", volume=None, amount=None)
UNKNOWN = Vendor("imported", volume=None, amount=None)
_VENDORS = (
    TDX,
    Vendor("wind", ("s_dq_close",), volume=100, amount=1e3),
    Vendor(
        "wind", ("wind_code", "代码 名称 开盘价 涨跌幅"), r"(来源|[Ss]ource)\W*Wind", amount=None
    ),
    Vendor("yucezhe", banner="yucezhe"),
    Vendor("baostock", ("adjustflag", "code tradestatus", "code preclose pctChg", "code isST")),
    Vendor("tushare", ("ts_code trade_time",)),
    Vendor("tushare", ("ts_code trade_date",), volume=100, amount=1e3),
    Vendor("tushare", ("price_change p_change",), volume=100),
    Vendor("netease", ("前收盘 涨跌额 成交金额",)),
    Vendor("ths", ("总手 金额", "thscode"), "同花顺", volume=None),
    Vendor("eastmoney", ("股票名称 股票代码 成交额 振幅 涨跌额",), volume=100),
    Vendor("akshare", ("成交额 振幅 涨跌额", "成交额 均价"), volume=100),
    Vendor("akshare", ("outstanding_share turnover",)),
    Vendor("joinquant", ("money",)),
    Vendor("ricequant", ("total_turnover", "order_book_id")),
    Vendor("qmt", ("suspendFlag", "settelementPrice"), volume=100),
    Vendor("yahoo", ("adj_close", "stock_splits"), "^Ticker"),
)


def _key(name: str) -> str:
    return re.sub(r"[\s_.%$:*#-]", "", name.lower())


_MEANINGS = {
    _key(spelling): (meaning, rank)
    for meaning, spellings in _SPELLINGS.items()
    for rank, spelling in enumerate(spellings.split())
}


@functools.lru_cache(maxsize=4096)
def label_of(heading: str) -> Label:
    name = column_name(heading)
    parts = re.fullmatch(r"(.+?)\s*[(\[](.*)[)\]]", name)
    parts = parts or re.fullmatch(r"(.+?)[/_ ]((?:千|万|百万|亿)?[股份手元])", name)
    name, remark = parts.groups() if parts else (name, "")
    key = _key(name)
    meaning, rank = _MEANINGS.get(key, (None, 0))
    return Label(key, meaning, rank, remark)


@functools.lru_cache(maxsize=256)
def _vendor_by_columns(keys: frozenset[str]) -> Vendor:
    for vendor in _VENDORS:
        if any(keys.issuperset(map(_key, mark.split())) for mark in vendor.marks):
            return vendor
    return UNKNOWN


def vendor_of(headings: list[str], remarks: list[str]) -> Vendor:
    by_columns = _vendor_by_columns(frozenset(label_of(heading).key for heading in headings))
    named = (v for v in _VENDORS for line in remarks if v.banner and re.search(v.banner, line))
    return next(named, UNKNOWN) if by_columns is UNKNOWN else by_columns
