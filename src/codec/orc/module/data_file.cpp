#include "codec/orc/data_file.h"

#include <algorithm>
#include <cstdlib>
#include <new>
#include <orc/Exceptions.hh>
#include <orc/OrcFile.hh>
#include <utility>

#include "codec/orc/module/column.h"
#include "model/error.h"

namespace lakelet::orc_file {
namespace {

constexpr uint64_t kReadBytes = uint64_t{2} << 20;
constexpr uint64_t kMostAllocationBytes = uint64_t{2} << 30;
constexpr size_t kMostDepth = 256;

// Gives the library's exceptions Lakelet's kinds.
template <typename Call>
auto translated(const Call& call) {
  try {
    return call();
  } catch (const Error&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const orc::NotImplementedYet& error) {
    fail(ErrorKind::kUnsupported, "the ORC library does not support it: {}", error.what());
  } catch (const std::exception& error) {
    fail(ErrorKind::kCorrupt, "the ORC library cannot decode it: {}", error.what());
  }
}

// The library allocates whatever size a damaged file claims, and does not look for failure.
class BoundedPool final : public orc::MemoryPool {
 public:
  char* malloc(uint64_t size) override {
    if (size > kMostAllocationBytes)
      fail(ErrorKind::kCorrupt, "it needs a buffer of more than {} bytes", kMostAllocationBytes);
    void* memory = std::malloc(std::max<uint64_t>(size, 1));
    if (memory == nullptr) throw std::bad_alloc();
    return static_cast<char*>(memory);
  }
  void free(char* memory) override { std::free(memory); }
};

class Source final : public orc::InputStream {
 public:
  explicit Source(std::unique_ptr<ObjectReader> file)
      : file_(std::move(file)), bytes_(static_cast<uint64_t>(file_->size())) {}

  uint64_t getLength() const override { return bytes_; }
  uint64_t getNaturalReadSize() const override { return kReadBytes; }
  const std::string& getName() const override { return name_; }
  void read(void* buffer, uint64_t length, uint64_t offset) override {
    if (offset > bytes_ || length > bytes_ - offset) fail(ErrorKind::kCorrupt, "it points past its own end");
    if (length > 0) file_->read(static_cast<int64_t>(offset), {static_cast<char*>(buffer), length});
  }

 private:
  std::unique_ptr<ObjectReader> file_;
  uint64_t bytes_;
  std::string name_ = "the file";
};

// The library numbers columns at the first question, which must come before threads share the types.
void check_and_number(const orc::Type& type, size_t depth) {
  if (depth > kMostDepth) fail(ErrorKind::kCorrupt, "its ORC types nest more than {} deep", kMostDepth);
  type.getColumnId();
  for (uint64_t i = 0; i < type.getSubtypeCount(); ++i) check_and_number(*type.getSubtype(i), depth + 1);
}

// `type` has only the selected columns.
void collect(const orc::Type* type, const orc::ColumnVectorBatch* vector, Vectors& vectors) {
  if (type == nullptr || vector == nullptr) return;
  vectors[type->getColumnId()] = vector;
  if (const auto* record = dynamic_cast<const orc::StructVectorBatch*>(vector)) {
    for (size_t i = 0; i < record->fields.size(); ++i) collect(type->getSubtype(i), record->fields[i], vectors);
  } else if (const auto* list = dynamic_cast<const orc::ListVectorBatch*>(vector)) {
    collect(type->getSubtype(0), list->elements.get(), vectors);
  } else if (const auto* map = dynamic_cast<const orc::MapVectorBatch*>(vector)) {
    collect(type->getSubtype(0), map->keys.get(), vectors);
    collect(type->getSubtype(1), map->elements.get(), vectors);
  }
}

struct Stripe {
  uint64_t offset = 0;
  int64_t first_row = 0;
  int64_t rows = 0;
};

class StripeCursor final : public RecordFile::Cursor {
 public:
  StripeCursor(const orc::Reader& file, const Stripe& stripe, const Schema& wanted, bool file_has_ids)
      : fields_(wanted.fields), position_(stripe.first_row), end_(stripe.first_row + stripe.rows) {
    const std::vector<StoredField> stored = fields_of(file.getType());
    std::list<uint64_t> ids;
    for (const Field& field : fields_) {
      const std::optional<size_t> found = find_stored(stored, field, file_has_ids);
      columns_.emplace_back(found ? file.getType().getSubtype(*found) : nullptr, field, file_has_ids).select(ids);
    }
    if (ids.empty()) return;
    orc::RowReaderOptions options;
    // In GMT, a timestamp without a zone comes out as the writer's wall clock showed it, whatever the writer's zone.
    options.range(stripe.offset, 1).includeTypes(ids).setTimezoneName("GMT");
    reader_ = file.createRowReader(options);
    batch_ = reader_->createRowBatch(std::min<uint64_t>(kMostRows, static_cast<uint64_t>(stripe.rows)));
    collect(&reader_->getSelectedType(), batch_.get(), vectors_);
  }

  std::optional<Rows> next() override {
    if (position_ == end_) return std::nullopt;
    return translated([this] {
      const size_t count = std::min(kMostRows, static_cast<size_t>(end_ - position_));
      if (reader_ && (!reader_->next(*batch_) || batch_->numElements != count))
        fail(ErrorKind::kCorrupt, "an ORC stripe has fewer rows than the footer says");
      Rows rows{.batch = {.rows = count}, .first_position = position_};
      for (Column& column : columns_) rows.batch.columns.push_back(column.view(vectors_, count));
      position_ += static_cast<int64_t>(count);
      return rows;
    });
  }

 private:
  std::vector<Field> fields_;
  std::vector<Column> columns_;
  std::unique_ptr<orc::RowReader> reader_;  // nullptr if no stored column is wanted
  std::unique_ptr<orc::ColumnVectorBatch> batch_;
  Vectors vectors_;
  int64_t position_;
  int64_t end_;
};

class OrcFile final : public RecordFile {
 public:
  explicit OrcFile(std::unique_ptr<ObjectReader> source) {
    orc::ReaderOptions options;
    options.setMemoryPool(pool_);
    reader_ = orc::createReader(std::make_unique<Source>(std::move(source)), options);
    const orc::Type& type = reader_->getType();
    if (type.getKind() != orc::STRUCT) fail(ErrorKind::kCorrupt, "its ORC rows are not structs");
    check_and_number(type, 0);
    has_ids_ = orc_file::has_ids(type);
    fields_ = fields_of(type);
    find_stripes();
  }

  size_t parts() const override { return stripes_.size(); }
  int64_t rows() const override { return rows_; }
  Schema schema() const override { return {field_of("", reader_->getType()).type.children}; }
  bool has_ids() const override { return has_ids_; }
  bool has(const Field& field) const override { return find_stored(fields_, field, has_ids_).has_value(); }

  std::unique_ptr<Cursor> read(size_t part, const Schema& wanted) const override {
    const Stripe& stripe = stripes_.at(part);
    return translated([&] { return std::make_unique<StripeCursor>(*reader_, stripe, wanted, has_ids_); });
  }

 private:
  void find_stripes() {
    for (uint64_t i = 0; i < reader_->getNumberOfStripes(); ++i) {
      const std::unique_ptr<orc::StripeInformation> stored = reader_->getStripe(i);
      const Stripe stripe{stored->getOffset(), rows_, static_cast<int64_t>(stored->getNumberOfRows())};
      if (stripe.rows == 0) continue;
      if (stripe.rows < 0 || __builtin_add_overflow(rows_, stripe.rows, &rows_) ||
          (!stripes_.empty() && stripe.offset <= stripes_.back().offset))
        fail(ErrorKind::kCorrupt, "its list of ORC stripes is damaged");
      stripes_.push_back(stripe);
    }
    if (std::cmp_not_equal(rows_, reader_->getNumberOfRows()))
      fail(ErrorKind::kCorrupt, "its ORC stripes hold {} of its {} rows", rows_, reader_->getNumberOfRows());
  }

  BoundedPool pool_;
  std::unique_ptr<orc::Reader> reader_;
  bool has_ids_ = false;
  std::vector<StoredField> fields_;
  std::vector<Stripe> stripes_;
  int64_t rows_ = 0;
};

}  // namespace
}  // namespace lakelet::orc_file

namespace lakelet {

void lakelet_open_orc_file(std::unique_ptr<ObjectReader>& source, std::unique_ptr<RecordFile>& file) {
  file = orc_file::translated([&] { return std::make_unique<orc_file::OrcFile>(std::move(source)); });
}

}  // namespace lakelet
