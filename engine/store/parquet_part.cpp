#include "engine/store/parquet_part.h"

#include <arrow/io/file.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/column_reader.h>
#include <parquet/exception.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <array>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/nan.h"
#include "engine/base/text.h"
#include "engine/store/budget_pool.h"
#include "engine/store/parquet_values.h"

namespace liushui {
namespace {

constexpr std::size_t kFooterGuess = 8 * kKilobyte;
constexpr std::size_t kStreamBuffer = 64 * kKilobyte;
constexpr std::int64_t kShortFile = kMegabyte;
constexpr std::size_t kBatch = 1024;
constexpr std::string_view kMagic = "PAR1";

[[noreturn]] void fail_damaged(const Path& path, std::string_view cause) {
  fail(display(path), " is not a readable Parquet file: ", cause, ". Write or download it again.");
}

/// Decodes `out.size()` values of one column chunk, after `skipped` of them.
template <class Type, class Decoder, class Value>
void read_chunk(parquet::ColumnReader& column, const Decoder& decode,
                const std::optional<Value>& null, std::size_t skipped, std::span<Value> out) {
  auto& reader = static_cast<parquet::TypedColumnReader<Type>&>(column);
  const std::int16_t defined = column.descr()->max_definition_level();
  std::array<typename Type::c_type, kBatch> values;  // NOLINT(*-member-init): filled before use
  std::array<std::int16_t, kBatch> levels;           // NOLINT(*-member-init)
  if (skipped > 0) reader.Skip(static_cast<std::int64_t>(skipped));
  while (!out.empty()) {
    std::int64_t present = 0;
    const auto wanted = static_cast<std::int64_t>(std::min(kBatch, out.size()));
    const auto count = static_cast<std::size_t>(
        reader.ReadBatch(wanted, levels.data(), nullptr, values.data(), &present));
    if (count == 0) throw parquet::ParquetException("a column ends early");
    if (std::cmp_equal(present, count)) {
      std::transform(values.data(), values.data() + count, out.data(), decode);
    } else if (null) {
      for (std::size_t i = 0, next = 0; i < count; ++i) {
        out[i] = levels[i] == defined ? decode(values[next++]) : *null;
      }
    } else {
      fail("a row has no value");
    }
    out = out.subspan(count);
  }
}

template <class... Arguments>
void read_any_chunk(parquet::ColumnReader& column, const Arguments&... arguments) {
  using parquet::Type;
  switch (column.type()) {
    case Type::BOOLEAN: return read_chunk<parquet::BooleanType>(column, arguments...);
    case Type::INT32: return read_chunk<parquet::Int32Type>(column, arguments...);
    case Type::INT64: return read_chunk<parquet::Int64Type>(column, arguments...);
    case Type::INT96: return read_chunk<parquet::Int96Type>(column, arguments...);
    case Type::FLOAT: return read_chunk<parquet::FloatType>(column, arguments...);
    case Type::DOUBLE: return read_chunk<parquet::DoubleType>(column, arguments...);
    case Type::BYTE_ARRAY: return read_chunk<parquet::ByteArrayType>(column, arguments...);
    default: return read_chunk<parquet::FLBAType>(column, arguments...);
  }
}

}  // namespace

Fingerprint fingerprint_of_part(const Path& path, const std::optional<FileStamp>& stamp) {
  const std::unique_ptr<File> file = stamp ? File::open(path) : nullptr;
  if (!stamp || !file) fail(display(path), " does not exist or cannot be read.");
  if (stamp->size == 0) fail_damaged(path, "it is empty");

  // Parquet ends in the footer's length and a magic word. A long footer's end stands for it all.
  std::array<char, kFooterGuess> buffer;  // NOLINT(*-member-init): filled before use
  const std::span<char> tail(buffer.data(), std::min<std::uint64_t>(stamp->size, buffer.size()));
  if (tail.size() < 12 || !file->read_at(stamp->size - tail.size(), std::as_writable_bytes(tail)) ||
      !std::string_view(tail.data(), tail.size()).ends_with(kMagic)) {
    if (stamp_of(path) != stamp)
      fail(display(path), " changed while it was being read. Run again.");
    fail_damaged(path, "it is truncated, or in another format");
  }
  const Hash content = Hasher().add(stamp->size).add_bytes(std::as_bytes(tail)).finish();
  return {Hasher().add(display(path)).add(*stamp).add(content).finish(), content};
}

struct ParquetPart::Reader {
  Reader(Path file_path, MemoryBudget& budget)
      : path(std::move(file_path)), pool(budget), metadata_bytes(budget) {}

  /// Runs `step`, and gives whatever goes wrong the file's name.
  template <class Step>
  void guarded(Step step) {
    try {
      step();
    } catch (const Error&) {
      throw;
    } catch (const std::exception& error) {
      pool.rethrow_refusal();
      fail_damaged(path, printable(trim(error.what()), 200));
    }
  }

  void open() {
    parquet::ReaderProperties properties(&pool);

    properties.set_buffer_size(kStreamBuffer);
    properties.set_footer_read_size(kFooterGuess);
    properties.set_page_checksum_verification(true);
    PARQUET_ASSIGN_OR_THROW(const auto source, arrow::io::ReadableFile::Open(display(path), &pool));
    // A short file's column is read at once; buffering would only copy it again.
    if (source->GetSize().ValueOr(0) > kShortFile) properties.enable_buffered_stream();
    file = parquet::ParquetFileReader::Open(source, properties);
    metadata = file->metadata();
    metadata_bytes.resize(parsed_footer_bytes());
    if (const auto& notes = metadata->key_value_metadata();
        notes && notes->Get("liushui.format").ValueOr("1") != "1") {
      fail(display(path), " has format version ", printable(*notes->Get("liushui.format"), 20),
           ", written by a newer liushui. Upgrade to use it.");
    }
    for (int i = 0; i < metadata->num_columns(); ++i) {
      columns.push_back(metadata->schema()->Column(i)->path()->ToDotString());
    }
    std::int64_t rows = 0;
    for (int group = 0; group < metadata->num_row_groups(); ++group) {
      const std::int64_t count = metadata->RowGroup(group)->num_rows();
      if (count < 0 || count > std::numeric_limits<std::int32_t>::max() - rows) {
        throw parquet::ParquetException("its row counts are impossible");
      }
      group_rows.push_back(static_cast<std::size_t>(count));
      rows += count;
    }
    if (rows != metadata->num_rows()) throw parquet::ParquetException("its row counts disagree");
  }

  /// Arrow keeps the parsed footer outside its pool, at several times the stored size.
  std::size_t parsed_footer_bytes() const { return static_cast<std::size_t>(metadata->size()) * 8; }

  template <class Decoder, class Value>
  void read(std::size_t index, std::size_t first, const std::optional<Value>& null,
            std::span<Value> out) {
    const int column = static_cast<int>(index);
    const parquet::ColumnDescriptor& descriptor = *metadata->schema()->Column(column);
    try {
      if (descriptor.max_repetition_level() > 0) fail("it holds lists");
      const Decoder decoder(descriptor);
      for (std::size_t group = 0; group < group_rows.size() && !out.empty(); ++group) {
        const std::size_t skipped = std::min(first, group_rows[group]);
        const std::size_t count = std::min(out.size(), group_rows[group] - skipped);
        first -= skipped;
        if (count == 0) continue;
        const auto chunk = file->RowGroup(static_cast<int>(group))->Column(column);
        read_any_chunk(*chunk, decoder, null, skipped, out.first(count));
        out = out.subspan(count);
      }
    } catch (const MemoryLimitError&) {
      throw;
    } catch (const Error& error) {
      fail(display(path), ": cannot read column '", columns[index], "': ", error.what(), ".");
    }
  }

  Path path;
  BudgetPool pool;
  Reservation metadata_bytes;
  std::unique_ptr<parquet::ParquetFileReader> file;
  std::shared_ptr<parquet::FileMetaData> metadata;
  std::vector<std::string> columns;
  std::vector<std::size_t> group_rows;
};

ParquetPart::ParquetPart(const Path& path, MemoryBudget& budget)
    : reader_(std::make_unique<Reader>(path, budget)) {
  reader_->guarded([&] { reader_->open(); });
}

ParquetPart::~ParquetPart() = default;

std::size_t ParquetPart::rows() const {
  return static_cast<std::size_t>(reader_->metadata->num_rows());
}

const std::vector<std::string>& ParquetPart::columns() const { return reader_->columns; }

bool ParquetPart::is_numeric(std::size_t column) const {
  const auto& descriptor = *reader_->metadata->schema()->Column(static_cast<int>(column));
  const parquet::LogicalType& type = *descriptor.logical_type();
  if (descriptor.max_repetition_level() > 0) return false;
  if (type.is_decimal() || type.is_int()) return true;
  return type.is_none() && descriptor.physical_type() != parquet::Type::INT96 &&
         descriptor.physical_type() < parquet::Type::BYTE_ARRAY;
}

std::size_t ParquetPart::reader_bytes() const {
  const parquet::FileMetaData& metadata = *reader_->metadata;
  std::int64_t largest = 0;
  reader_->guarded([&] {
    for (int group = 0; group < metadata.num_row_groups(); ++group) {
      const auto row_group = metadata.RowGroup(group);
      for (int column = 0; column < metadata.num_columns(); ++column) {
        // At worst one page is the whole chunk, held compressed, expanded and as a dictionary.
        const auto chunk = row_group->ColumnChunk(column);
        constexpr std::int64_t kSane = 1'000'000'000'000'000;
        const std::int64_t stored =
            std::clamp<std::int64_t>(chunk->total_compressed_size(), 0, kSane);
        const std::int64_t expanded =
            std::clamp<std::int64_t>(chunk->total_uncompressed_size(), 0, kSane);
        largest = std::max(largest, stored + (2 * expanded));
      }
    }
  });
  return static_cast<std::size_t>(largest) + (2 * kStreamBuffer) + reader_->parsed_footer_bytes();
}

void ParquetPart::read_numbers(std::size_t column, std::size_t first, std::span<double> out) {
  reader_->guarded([&] { reader_->read<NumberDecoder>(column, first, std::optional(kNaN), out); });
}

void ParquetPart::read_times(std::size_t column, std::span<Time> out) {
  reader_->guarded([&] { reader_->read<TimeDecoder>(column, 0, std::optional<Time>(), out); });
}

void ParquetPart::read_texts(std::size_t column, std::span<std::string> out) {
  reader_->guarded(
      [&] { reader_->read<TextDecoder>(column, 0, std::optional(std::string()), out); });
}

}  // namespace liushui
