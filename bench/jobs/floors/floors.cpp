// The least that an engine could do with the bars. native.py builds and times these.

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include <parquet/api/reader.h>

namespace {

constexpr int kBatch = 4096;
constexpr std::size_t kTop = 50;

template <class Reader>
std::int64_t decode_column(parquet::ColumnReader& column) {
  auto& reader = static_cast<Reader&>(column);
  std::array<typename Reader::T, kBatch> values;
  std::array<std::int16_t, kBatch> levels;
  std::int64_t total = 0;
  while (reader.HasNext()) {
    std::int64_t read = 0;
    reader.ReadBatch(kBatch, levels.data(), nullptr, values.data(), &read);
    total += read;
  }
  return total;
}

std::int64_t decode_file(const char* path) {
  const auto file = parquet::ParquetFileReader::OpenFile(path);
  const auto metadata = file->metadata();
  std::int64_t total = 0;
  for (int group = 0; group < metadata->num_row_groups(); ++group) {
    const auto rows = file->RowGroup(group);
    for (int index = 0; index < metadata->num_columns(); ++index) {
      if (metadata->schema()->Column(index)->name() == "amount") {
        continue;  // the rules read every column but this
      }
      const auto column = rows->Column(index);
      total += column->type() == parquet::Type::DOUBLE
                   ? decode_column<parquet::DoubleReader>(*column)
                   : decode_column<parquet::Int64Reader>(*column);
    }
  }
  return total;
}

std::int64_t count_top(std::vector<double>& scores) {
  const auto last = scores.begin() + std::min(kTop, scores.size());
  std::partial_sort(scores.begin(), last, scores.end(), std::greater<>());
  return std::count_if(scores.begin(), last, [](double score) { return score > 0; });
}

}  // namespace

// Returns the number of values decoded, on two threads.
extern "C" std::int64_t decode(const char* const* paths, int count) {
  std::atomic<int> next = 0;
  std::atomic<std::int64_t> total = 0;
  const auto work = [&] {
    for (int file = next++; file < count; file = next++) {
      total += decode_file(paths[file]);
    }
  };
  std::thread other(work);
  work();
  other.join();
  return total;
}

// Streams a file of dates x symbols through two running means, and picks the widest gaps on each
// `every`-th date, if that is not 0. Returns how many gaps, and picks, were above zero.
extern "C" std::int64_t means(const char* path, int offset, int symbols, int fast, int slow,
                              int every) {
  std::FILE* file = std::fopen(path, "rb");
  if (file == nullptr || std::fseek(file, offset, SEEK_SET) != 0) {
    return 0;
  }
  std::vector<char> buffer(1 << 15);
  std::setvbuf(file, buffer.data(), _IOFBF, buffer.size());
  const auto width = static_cast<std::size_t>(symbols);
  const int depth = slow + 1;
  std::vector<double> ring(depth * width), fast_sum(width), slow_sum(width), gaps(width);
  const auto row = [&](int date) { return &ring[(date + depth) % depth * width]; };
  const double per_fast = 1.0 / fast, per_slow = 1.0 / slow;
  std::int64_t above = 0;
  for (int date = 0; std::fread(row(date), sizeof(double), width, file) == width; ++date) {
    double* __restrict now = row(date);
    const double *fast_gone = row(date - fast), *slow_gone = row(date - slow);
#pragma GCC ivdep
    for (std::size_t lane = 0; lane < width; ++lane) {
      now[lane] = now[lane] == now[lane] ? now[lane] : 0;  // NaN before a listing
      fast_sum[lane] += now[lane] - fast_gone[lane];
      slow_sum[lane] += now[lane] - slow_gone[lane];
      gaps[lane] = fast_sum[lane] * per_fast - slow_sum[lane] * per_slow;
      above += gaps[lane] > 0;
    }
    if (every != 0 && date % every == 0) {
      above += count_top(gaps);
    }
  }
  std::fclose(file);
  return above;
}
