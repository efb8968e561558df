#include "engine/datadir/layout.h"
#include "engine/datadir/reference.h"
#include "engine/datadir/spelling.h"
#include "tests/engine/test_market.h"

namespace liushui {
namespace {

double day_number(std::string_view date) { return day_of(to_time(date)); }

/// A table in memory, whose dates are day numbers.
ReferenceTable table_of(const std::vector<std::string>& symbols, const Columns& cells) {
  std::vector<std::string> columns{"symbol"};
  for (const auto& column : cells) columns.push_back(column.first);
  const auto read = [cells](const std::string& column) { return cells.at(column); };
  const auto texts = [symbols](const std::string& column) {
    return column == "symbol" ? symbols : std::vector<std::string>(symbols.size());
  };
  const auto select = [=](const std::vector<std::size_t>& rows) {
    std::vector<std::string> fewer;
    Columns taken;
    for (const std::size_t row : rows) {
      fewer.push_back(symbols[row]);
      for (const auto& [name, values] : cells) taken[name].push_back(values[row]);
    }
    return table_of(fewer, taken);
  };
  return {"table", columns, symbols.size(), [symbols] { return symbols; },
          texts,   read,    read,           select};
}

class DatadirTest : public MarketTest {
 protected:
  Path datadir() const { return bars_folder(); }

  /// Three sessions from 2024-03-04, or for a table three rows.
  Path store(const Path& file, const Columns& columns = {{"close", {10, 10, 10}}}) const {
    Path path = datadir() / concat(display(file), ".parquet");
    std::filesystem::create_directories(path.parent_path());
    write_bars(path, {to_time("2024-03-04"), to_time("2024-03-05"), to_time("2024-03-07")},
               columns);
    return path;
  }

  Dataset open(DatadirOptions options = {}) const {
    options.cache_dir = cache_folder();
    return Dataset::open(datadir(), options);
  }

  std::vector<std::string> symbols_in(const DatadirOptions& options) const {
    std::vector<std::string> symbols;
    for (const SymbolSource& source : open(options).symbols) symbols.push_back(source.symbol);
    return symbols;
  }

  const Columns with_preclose{
      {"open", {10, 10, 9}}, {"close", {10, 10, 9}}, {"preclose", {10, 10, 9}}};
};

TEST_F(DatadirTest, ChoosesSymbolsByKindAndJoinsChangedCodes) {
  for (const char* name : {"sh.600000", "510300.SH", "000300.SH", "601360.SH"}) {
    store(Path("mine/1d/bfq") / name);
  }
  const Path former = store("mine/1d/bfq/601313.SH");
  using Symbols = std::vector<std::string>;
  EXPECT_EQ(symbols_in({}), (Symbols{"600000.SH", "601360.SH"}));
  EXPECT_EQ(open().symbols.back().former_file, former);
  EXPECT_EQ(symbols_in({.kinds = {"fund", "index"}}), (Symbols{"000300.SH", "510300.SH"}));
  EXPECT_EQ(symbols_in({.symbols = {"SH600000", "510300"}}), (Symbols{"510300.SH", "600000.SH"}));
  EXPECT_TRUE(
      error_of([&] { open({.symbols = {"600001"}}); }).ends_with("Did you mean '600000.SH'?"));
  EXPECT_TRUE(error_of([&] { open({.period = "2d"}); }).starts_with("period is '2d', but must"));
}

TEST_F(DatadirTest, ChoosesTheSourceThatHasTheBarsAndKeepsMadeUpOnesApart) {
  const Path made_up = store("synthetic/1d/bfq/600000.SH");
  store("reference/calendar");
  EXPECT_EQ(open().symbols[0].file, made_up);
  EXPECT_EQ(open().rulebook, nullptr);
  const Path first = store("first/1d/bfq/600000.SH");
  EXPECT_EQ(open().symbols[0].file, first);
  const Path second = store("second/1d/bfq/000001.SZ");
  EXPECT_TRUE(error_of([&] { open(); }).ends_with("from first and second. Pass source=."));
  EXPECT_EQ(open({.symbols = {"000001"}}).symbols[0].file, second);
  EXPECT_EQ(open({.source = "synthetic"}).symbols[0].file, made_up);
}

TEST_F(DatadirTest, TakesRawBarsOnlyIfTheirExDatesCanBeKnown) {
  const Path raw = store("mine/1d/bfq/600000.SH");
  store("mine/1d/hfq/600000.SH");
  EXPECT_EQ(open().prices, Prices::kAdjusted);
  EXPECT_EQ(open({.adjust = "qfq"}).prices, Prices::kForwardFromRaw);
  // As in a mirror, the file has its columns only once it is fetched.
  const auto fetch = [&](const Path& file) {
    if (file == raw) store("mine/1d/bfq/600000.SH", with_preclose);
  };
  EXPECT_EQ(open({.hooks = {.before_opening = fetch}}).prices, Prices::kRaw);
}

TEST_F(DatadirTest, MinuteBarsGetTheDailyFileThatShowsExDates) {
  store("mine/5m/bfq/600000.SH");
  const Path resampled = store("mine/1d/bfq/600000.SH");
  EXPECT_EQ(open({.period = "5m"}).symbols[0].daily_file, resampled);
  const Path vendors = store("other/1d/bfq/600000.SH", with_preclose);
  EXPECT_EQ(open({.period = "5m"}).symbols[0].daily_file, vendors);
  EXPECT_EQ(open({.period = "5m"}).bar_minutes, 5);
}

TEST_F(DatadirTest, ReadsStoredActionsAndListings) {
  store("mine/1d/bfq/000001.SZ", with_preclose);
  store("reference/actions", {{"symbol", {1, 600'000, 1}},
                              {"ex_date", {20'240'307, 20'230'601, 20'220'601}},
                              {"cash", {1, 2, kNaN}}});
  store("reference/securities", {{"symbol", {1, 2, 3}}, {"delist_date", {20'240'308, kNaN, kNaN}}});
  const Dataset opened = open();
  const SymbolSource& source = opened.symbols.at(0);
  ASSERT_EQ(source.actions.size(), 2U);
  EXPECT_FALSE(source.actions[0].has_amounts);
  EXPECT_EQ(source.actions[1].cash, Price::of(1));
  EXPECT_EQ(source.actions[1].record_date, day_number("2024-03-06"));
  EXPECT_EQ(opened.action_days.size(), 3U);
  EXPECT_EQ(source.delist_date, day_of(to_time("2024-03-08")));
  EXPECT_EQ(source.list_date, std::nullopt);
}

TEST_F(DatadirTest, ABacktestTakesTheStoredCalendar) {
  struct WeekEnds : Strategy {
    void on_bar(Context& context) override { ends.push_back(context.is_last(Span::kWeek)); }
    std::vector<bool> ends;
  };
  store("mine/1d/bfq/600000.SH", with_preclose);
  std::filesystem::create_directories(datadir() / "reference");
  write_bars(datadir() / "reference/calendar.parquet",
             {to_time("2024-03-07"), to_time("2024-03-08"), to_time("2024-03-11")},
             {{"is_open", {1, 0, 1}}});
  WeekEnds strategy;
  run_backtest(open(), strategy, Rules::frictionless());
  EXPECT_EQ(strategy.ends, (std::vector{false, false, true}));
}

TEST_F(DatadirTest, FindsOtherSymbolsInItsFolderAndRefusesDatedTables) {
  store("mine/1d/bfq/600000.SH", with_preclose);
  const Path index = store("mine/1d/bfq/000300.SH");
  store("tables/score");
  const Dataset opened = open();
  EXPECT_EQ(opened.find_symbol("000300.SH").symbols.at(0).file, index);
  EXPECT_TRUE(error_of([&] { opened.find_symbol("399001.SZ"); }).starts_with("Unknown symbol"));
  EXPECT_TRUE(error_of([&] { compute(opened, {}, {"score"}, {}); }).ends_with("erase(\"score\")."));
}

TEST_F(DatadirTest, RefusesASymbolThatIsNamedTwice) {
  store("mine/1d/bfq/600000.SH");
  DatadirOptions options;
  options.symbols = {"600000", "sh600000"};
  EXPECT_EQ(error_of([&] { open(options); }), "600000.SH is named twice.");
}

TEST(ReferenceTables, TheCurrentCodesActionCountsUnlessItHasNoAmounts) {
  const ReferenceTable table = table_of({"601313.SH", "601360.SH", "601313.SH", "601360.SH"},
                                        {{"ex_date", {9, 9, 5, 5}}, {"cash", {1, 2, 3, kNaN}}});
  const std::vector<CorporateAction> actions = read_actions(table, {"601313.SH"}).by_symbol.at(0);
  ASSERT_EQ(actions.size(), 2U);
  EXPECT_EQ(actions[0].cash, Price::of(3));
  EXPECT_EQ(actions[1].cash, Price::of(2));
}

TEST(ReferenceTables, BadActionsAreRefusedOnlyForTheSymbolsAskedFor) {
  const auto error_for = [](const std::string& symbol, const Columns& cells) {
    return error_of([&] { read_actions(table_of({"A", "A", "B"}, cells), {symbol}); });
  };
  const Columns repeated{{"ex_date", {5, 5, 5}}, {"cash", {1, 1, 1}}};
  EXPECT_TRUE(error_for("A", repeated).starts_with("table: the row for A repeats an ex-date"));
  EXPECT_EQ(error_for("B", repeated), "no error");
  EXPECT_EQ(error_for("B", {{"ex_date", {4, 5, 5}}, {"cash", {1, 1, -1}}}),
            "table: the row for B has negative cash or rights.");
  EXPECT_TRUE(error_for("B", {{"ex_date", {4, 5, 5}}, {"cash_per_10", {1, 1, 1}}})
                  .starts_with("table has the column 'cash_per_10'"));
}

TEST(ReferenceTables, AChangeOfCodeIsNeitherAListingNorADelisting) {
  const double change = day_number("2018-02-28");
  const auto listings = read_listings(table_of(
      {"601313.SH", "601360.SH"}, {{"list_date", {100, change}}, {"delist_date", {change, kNaN}}}));
  for (const char* code : {"601313.SH", "601360.SH"}) {
    EXPECT_EQ(listings.at(code).listed, 100);
    EXPECT_EQ(listings.at(code).delisted, std::nullopt);
  }
}

TEST(Ticks, ConvertiblesAndShanghaiBSharesMoveInThousandths) {
  const Rulebook& rules = Rulebook::builtin();
  const auto tick = [&](const char* symbol) { return rules.tick(rules.classify(symbol), 20'000); };
  EXPECT_EQ(tick("113050.SH"), Price::of(0.001));
  EXPECT_EQ(tick("900901.SH"), Price::of(0.001));
  EXPECT_EQ(tick("200011.SZ"), Price::of(0.01));
}

TEST(NearMisses, OnlyACloseSpellingIsSuggested) {
  const std::vector<std::string> known{"000001.SZ", "600000.SH"};
  EXPECT_EQ(suggest_near_miss("600001.SH", known), " Did you mean '600000.SH'?");
  EXPECT_EQ(suggest_near_miss("600519.SH", known), "");
}

}  // namespace
}  // namespace liushui
