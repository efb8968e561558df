#include "tests/engine/test_market.h"

#include <arrow/io/file.h>
#include <parquet/column_writer.h>
#include <parquet/file_writer.h>

#include <cmath>
#include <random>

namespace liushui {
namespace {

std::vector<Time> timestamps(std::size_t count, int bars_per_session) {
  const Rulebook rulebook;
  std::vector<Time> times;
  for (Day day = day_of(to_time("2024-03-04")); times.size() < count;
       day = rulebook.calendar().next_session(day)) {
    for (Time bar = bars_per_session; bar-- > 0;) {
      times.push_back(midnight(day) + (bars_per_session > 1 ? kMarketClose - (bar * 3600) : 0));
    }
  }
  return times;
}

Columns random_walk(std::mt19937& random, int sessions, int bars_per_session) {
  const auto chance = [&](unsigned in) { return random() % in == 0; };
  const auto to_fen = [](double price) { return std::max(1.0, std::round(price * 100) / 100); };
  const auto moved = [&](double price) {
    return to_fen(price * (0.98 + (static_cast<double>(random() % 401) / 10'000)));
  };
  Columns columns;
  double close = 5 + static_cast<double>(random() % 50);
  int halted_until = chance(5) ? sessions / 3 : 0;
  for (int session = 0; session < sessions; ++session) {
    if (chance(40))
      halted_until = std::max(halted_until, session + static_cast<int>(random() % 12));
    const bool halted = session < halted_until;
    const double preclose = close = chance(60) ? to_fen(close * 0.7) : close;
    for (int bar = 0; bar < bars_per_session; ++bar) {
      const double open = halted ? close : moved(close);
      close = halted ? close : moved(open);
      const double volume = halted ? 0 : static_cast<double>(2000 + (random() % 100'000));
      for (const auto& [name, value] :
           std::map<std::string, double>{{"open", open},
                                         {"high", std::max(open, close)},
                                         {"low", std::min(open, close)},
                                         {"close", close},
                                         {"preclose", preclose},
                                         {"volume", volume},
                                         {"amount", volume * close}}) {
        columns[name].push_back(value);
      }
    }
  }
  return columns;
}

}  // namespace

void write_bars(const Path& path, const std::vector<Time>& times, const Columns& columns) {
  namespace schema = parquet::schema;
  const auto required = parquet::Repetition::REQUIRED;
  schema::NodeVector fields{schema::PrimitiveNode::Make(
      "date", required,
      parquet::LogicalType::Timestamp(false, parquet::LogicalType::TimeUnit::MILLIS),
      parquet::Type::INT64)};
  for (const auto& column : columns)
    fields.push_back(schema::PrimitiveNode::Make(column.first, required, parquet::Type::DOUBLE));
  const auto root = std::static_pointer_cast<schema::GroupNode>(
      schema::GroupNode::Make("bars", required, fields));
  const auto writer =
      parquet::ParquetFileWriter::Open(*arrow::io::FileOutputStream::Open(path.string()), root);
  parquet::RowGroupWriter& group = *writer->AppendRowGroup();
  std::vector<std::int64_t> milliseconds = times;
  for (std::int64_t& time : milliseconds) time *= 1000;
  static_cast<parquet::Int64Writer*>(group.NextColumn())
      ->WriteBatch(std::ssize(times), nullptr, nullptr, milliseconds.data());
  for (const auto& column : columns) {
    static_cast<parquet::DoubleWriter*>(group.NextColumn())
        ->WriteBatch(std::ssize(times), nullptr, nullptr, column.second.data());
  }
  writer->Close();
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

void MarketTest::SetUp() {
  root_ = Path(testing::TempDir()) / concat("liushui-", std::random_device()());
  std::filesystem::create_directories(bars_folder());
}

void MarketTest::TearDown() { std::filesystem::remove_all(root_); }

void MarketTest::add(const std::string& symbol, const Columns& columns) const {
  write_bars(bars_folder() / (symbol + ".parquet"), timestamps(columns.at("close").size(), 1),
             columns);
}

void MarketTest::add_random(int symbols, int sessions, int bars_per_session) const {
  std::mt19937 random(7);
  const std::vector<Time> times =
      timestamps(static_cast<std::size_t>(sessions) * static_cast<std::size_t>(bars_per_session),
                 bars_per_session);
  for (int symbol = 0; symbol < symbols; ++symbol) {
    write_bars(bars_folder() / concat(600'000 + symbol, ".SH.parquet"), times,
               random_walk(random, sessions, bars_per_session));
  }
}

Dataset MarketTest::dataset() const {
  Dataset dataset = Dataset::from_folder(bars_folder());
  dataset.cache_dir = cache_folder();
  return dataset;
}

}  // namespace liushui
