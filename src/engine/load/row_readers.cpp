#include "engine/load/row_readers.h"

#include "codec/text/names.h"
#include "engine/types.h"
#include "model/text.h"

namespace lakelet::engine::load {
namespace {

using duckdb::DataChunk;
using duckdb::idx_t;
using duckdb::LogicalType;
using duckdb::LogicalTypeId;
using duckdb::Vector;
using text::Cell;
using text::CellKind;

// One of the group's columns, as one thread fills it from one file.
struct Column {
  Column(const GroupScan& scan, const Input& input, size_t target)
      : field(scan.plan.columns[target].field),
        context{.client = scan.context, .settings = scan.settings, .is_guess = scan.plan.columns[target].is_guess},
        writer(field, field.name, context),
        type(written_type(field.type)),
        is_never_null(text::find_name(scan.settings.never_null, field.name) ||
                      std::ranges::count(scan.settings.never_null, "*") > 0) {
    duckdb::Value zone;
    scan.context.TryGetCurrentSetting("TimeZone", zone);
    context.is_utc = zone.IsNull() || zone.ToString() == "UTC";
    context.style = {.decimal_mark = scan.settings.text.decimal_mark,
                     .trusts_points = true,
                     .date_order = scan.settings.text.date_order};
    const auto place = static_cast<size_t>(std::ranges::find(input.targets, target) - input.targets.begin());
    if (place < input.own_columns()) source = place;
    if (place < input.own_columns() || place == input.targets.size()) return;
    if (const auto& value = input.file.folder_values[place - input.own_columns()].second)
      absent = {.text = *value, .kind = CellKind::kText};
  }

  // The vector to write into, for the rows of `result`.
  Vector& start(Vector& result) {
    if (type == result.GetType()) return result;
    return staged.emplace(type);
  }
  void finish(Vector& result, idx_t count) {
    if (type != result.GetType()) duckdb::VectorOperations::Cast(context.client, *staged, result, count);
  }

  const Field& field;
  ColumnContext context;
  ValueWriter writer;
  LogicalType type;
  bool is_never_null;
  std::optional<size_t> source;  // among the file's own columns
  Cell absent;                   // what a row gets that does not have the column
  std::optional<Vector> staged;
};

class RowReader : public OpenInput::Reader {
 protected:
  RowReader(const GroupScan& scan, const Input& input) : scan_(scan), input_(input) {
    for (const size_t target : scan.group.columns) columns_.push_back(std::make_unique<Column>(scan, input, target));
  }

  void note(const std::string& text) const { scan_.notes.add(text, input_.file.label); }

  void note_columns() const {
    for (const auto& column : columns_) {
      if (column->context.has_dropped_zeros)
        note(format_text(R"(column "{}" is {}, so its leading zeros are not kept)", column->field.name,
                         to_string(column->field.type)));
      if (!column->context.ignored_field.empty())
        note(format_text(R"(left out field "{}", which the table lacks)", column->context.ignored_field));
    }
  }

  [[noreturn]] void give_up_guess() const {
    scan_.has_wrong_guess = true;
    fail(ErrorKind::kInvalid, "its later rows differ from the first");
  }

  const GroupScan& scan_;
  const Input& input_;
  std::vector<std::unique_ptr<Column>> columns_;
};

class OpenText final : public OpenInput {
 public:
  OpenText(const GroupScan& scan, const Input& input) : scan_(scan), input_(input), cutter_(input.text->cut()) {}

  std::unique_ptr<Reader> reader() override;
  double progress() const override {
    return std::min(1.0, static_cast<double>(bytes_) / static_cast<double>(input_.size_bytes + 1));
  }

  std::shared_ptr<text::Block> next_block() {
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<text::Block> block = cutter_.next();
    if (block) bytes_ += static_cast<int64_t>(block->text.size());
    return block;
  }

 private:
  const GroupScan& scan_;
  const Input& input_;
  std::mutex mutex_;
  text::BlockCutter cutter_;
  std::atomic<int64_t> bytes_ = 0;
};

class TextReader final : public RowReader {
 public:
  TextReader(const GroupScan& scan, const Input& input, OpenText& open) : RowReader(scan, input), open_(open) {
    const text::TextFile& file = *input.text;
    for (const auto& column : columns_) {
      const auto style_in = [&file, &column = *column](const text::Survey& survey) {
        return file.style_of(survey, file.is_json() ? text::find_name(survey.names, column.field.name) : column.source);
      };
      column->context.style = style_in(file.sample());
      column->context.settle_style = [&file, style_in] { return style_in(file.whole()); };
      column->context.borrows_text = true;
      names_.push_back(column->field.name);
    }
    vectors_.resize(columns_.size());
  }

  bool next(DataChunk& rows) override {
    for (size_t i = 0; i < columns_.size(); ++i) vectors_[i] = &columns_[i]->start(rows.data[i]);
    idx_t count = 0;
    while (count == 0) {
      if (!records_ && !start_block()) return false;
      while (count < STANDARD_VECTOR_SIZE && records_) {
        if (records_->next()) {
          count += add_row(count) ? 1 : 0;
        } else {
          end_block();
        }
      }
    }
    for (size_t i = 0; i < columns_.size(); ++i) columns_[i]->finish(rows.data[i], count);
    rows.SetCardinality(count);
    return true;
  }

 private:
  bool start_block() {
    block_ = open_.next_block();
    if (block_) records_.emplace(*block_, input_.text->layout(), scan_.settings.text);
    return block_ != nullptr;
  }

  void end_block() {
    const text::Liberties& taken = records_->liberties();
    const Settings& settings = scan_.settings;
    for (const std::string& text : taken.notes) note(text);
    if (taken.empty_rows > 0)
      note(format_text("left out rows of bare separators ({} keeps them)", settings.option("keep_blank_rows")));
    if (taken.trimmed_cells > 0)
      note(format_text("trimmed spaces around values ({} keeps them)", settings.option("keep_spaces")));
    if (input_.text->has_guessed_encoding())
      note(format_text("is not UTF-8, and was read as Windows-1252 ({} names another)", settings.option("encoding")));
    note_columns();
    records_.reset();
  }

  bool reject(const Misfit& misfit) {
    scan_.rejects.add({input_.file, "line", records_->line(), misfit, records_->record()});
    return false;
  }

  bool add_row(idx_t row) {
    if (!records_->flaw().empty()) return reject({.cause = records_->flaw()});
    const bool is_json = input_.is_json();
    if (is_json && !find_members()) return false;
    const std::vector<Cell>& cells = records_->cells();
    for (size_t i = 0; i < columns_.size(); ++i) {
      Column& column = *columns_[i];
      const Cell* cell = is_json ? members_[i] : column.source ? &cells[*column.source] : nullptr;
      if (cell == nullptr) cell = &column.absent;
      const Cell empty{.text = cell->text, .kind = CellKind::kText};
      if (column.is_never_null && cell->kind == CellKind::kNull) cell = &empty;
      if (write(column, *cell, *vectors_[i], row)) continue;
      if (column.context.is_guess) give_up_guess();
      return reject(column.context.misfit);
    }
    return true;
  }

  bool write(Column& column, const Cell& cell, Vector& vector, idx_t row) {
    try {
      return column.writer.write(cell, vector, row);
    } catch (const Error& error) {
      // The whole file may show that what looked like dates or numbers is text.
      if (column.context.is_guess && error.kind() == ErrorKind::kInvalid) give_up_guess();
      fail(error.kind(), "line {}: {}", records_->line(), error.what());
    }
  }

  // Gives each column its member of the row's object.
  bool find_members() {
    members_.assign(columns_.size(), nullptr);
    const Cell& object = records_->cells()[0];
    size_t next = 0;
    for (const Cell* member = object.first(); member != object.after(); member = member->after()) {
      const std::optional<size_t> place =
          next < names_.size() && names_[next] == member->name ? next : place_of(member->name);
      if (place == kLeftOut) continue;
      if (!place || members_[*place] != nullptr) {
        if (scan_.plan.is_guess) give_up_guess();
        const Settings& settings = scan_.settings;
        const std::string cause =
            place ? "the row has the column twice. Keep one"
                  : format_text("it is an extra column, which the table lacks. Give {} or {}",
                                settings.option("extra_columns", "add"), settings.option("extra_columns", "ignore"));
        return reject({.column = std::string(member->name), .value = std::string(member->text), .cause = cause});
      }
      members_[*place] = member;
      next = *place + 1;
    }
    return true;
  }

  std::optional<size_t> place_of(std::string_view name) {
    if (const auto known = places_.find(name); known != places_.end()) return known->second;
    std::optional<size_t> place =
        text::find_name(scan_.settings.excluded, name) ? kLeftOut : text::find_name(names_, name);
    if (!place && scan_.settings.extra_columns == ExtraColumns::kIgnore && !scan_.plan.is_guess) {
      note(format_text(R"(left out column "{}", which the table lacks)", name));
      place = kLeftOut;
    }
    if (places_.size() < kMostPlaces) places_.emplace(name, place);
    return place;
  }

  static constexpr size_t kLeftOut = SIZE_MAX;
  static constexpr size_t kMostPlaces = 100'000;

  OpenText& open_;
  std::shared_ptr<text::Block> block_;  // outlasts its records, since the last rows point into it
  std::optional<text::RecordReader> records_;
  std::vector<Vector*> vectors_;
  std::vector<std::string> names_;
  std::map<std::string, std::optional<size_t>, std::less<>> places_;
  std::vector<const Cell*> members_;
};

std::unique_ptr<OpenInput::Reader> OpenText::reader() { return std::make_unique<TextReader>(scan_, input_, *this); }

// Whether DuckDB's cast either keeps a value or fails.
bool casts_exactly(const LogicalType& from, const LogicalType& to) {
  if (from == to || from.id() == LogicalTypeId::SQLNULL || (from.IsIntegral() && to.IsIntegral())) return true;
  if (to.id() == LogicalTypeId::VARIANT || to.id() == LogicalTypeId::VARCHAR) return true;
  if (from.IsNested() || to.IsNested()) {
    if (from.id() != to.id()) return false;
    if (from.id() != LogicalTypeId::STRUCT)
      return casts_exactly(duckdb::ListType::GetChildType(from), duckdb::ListType::GetChildType(to));
    const auto is_alike = [](const auto& own, const auto& other) {
      return equals_ignoring_case(own.first, other.first) && casts_exactly(own.second, other.second);
    };
    return std::ranges::equal(duckdb::StructType::GetChildTypes(from), duckdb::StructType::GetChildTypes(to), is_alike);
  }
  const auto is_in_micros = [](const LogicalType& type) {
    return type == LogicalType::TIMESTAMP || type == LogicalType::TIMESTAMP_TZ;
  };
  if (from == LogicalType::BLOB) return to == LogicalType::UUID;
  if (is_in_micros(from)) return is_in_micros(to);
  return (from.IsNumeric() && to.IsNumeric()) &&
         widens_to(field_from_duckdb("", from).type, field_from_duckdb("", to).type);
}

// Impala and old versions of Hive write text as plain bytes, which DuckDB's cast would spell with escapes.
bool holds_text(const Vector& source, const Vector& result) {
  return source.GetType() == LogicalType::BLOB && result.GetType() == LogicalType::VARCHAR;
}

// pandas writes nanoseconds, which seldom have any.
bool to_whole_micros(Vector& nanos, Vector& result, idx_t count) {
  nanos.Flatten(count);
  const auto* values = duckdb::FlatVector::GetData<int64_t>(nanos);
  for (idx_t row = 0; row < count; ++row) {
    if (values[row] % kNanosPerMicro != 0 && !duckdb::FlatVector::IsNull(nanos, row)) return false;
    duckdb::FlatVector::GetData<int64_t>(result)[row] = values[row] / kNanosPerMicro;
  }
  duckdb::FlatVector::Validity(result).Copy(duckdb::FlatVector::Validity(nanos), count);
  return true;
}

class OpenTyped final : public OpenInput {
 public:
  OpenTyped(const GroupScan& scan, const Input& input)
      : scan_(scan), input_(input), file_(open_typed_file(scan.context, input.file, input.type, input.nanos)) {
    if (file_->types != input.types || !std::equal(file_->names.begin(), file_->names.end(), input.names.begin()))
      fail(ErrorKind::kInvalid, "it changed while it was being read. Load it again");
  }

  std::unique_ptr<Reader> reader() override;
  double progress() const override {
    return std::min(1.0, static_cast<double>(next_part_) / static_cast<double>(file_->parts + 1));
  }

  bool is_in_utc(size_t column) const { return file_->utc_columns.contains(column); }

  std::unique_ptr<TypedFile::Cursor> next_part() {
    const size_t part = next_part_++;
    return part < file_->parts ? file_->read(part) : nullptr;
  }

 private:
  const GroupScan& scan_;
  const Input& input_;
  std::unique_ptr<TypedFile> file_;
  std::atomic<size_t> next_part_ = 0;
};

// Columns of the table's types pass as they are. The others go by way of their text, and so by the same rules.
class TypedReader final : public RowReader {
 public:
  TypedReader(const GroupScan& scan, const Input& input, OpenTyped& open) : RowReader(scan, input), open_(open) {}

  bool next(DataChunk& rows) override {
    while (true) {
      DataChunk* stored = cursor_ ? cursor_->next() : nullptr;
      if (stored != nullptr) {
        if (convert(*stored, rows)) return true;
        rows.Reset();
        continue;
      }
      note_columns();
      cursor_ = open_.next_part();
      if (!cursor_) return false;
    }
  }

 private:
  bool convert(DataChunk& stored, DataChunk& rows) {
    const idx_t count = stored.size();
    misfits_.clear();
    for (size_t i = 0; i < columns_.size(); ++i) {
      Column& column = *columns_[i];
      Vector* source = column.source ? &stored.data[*column.source] : nullptr;
      if (source != nullptr && pass(column, *source, rows.data[i], count)) continue;
      write_each(column, source, column.start(rows.data[i]), source != nullptr ? count : 1);
      column.finish(rows.data[i], source != nullptr ? count : 1);
      if (source != nullptr) continue;
      rows.data[i].SetVectorType(duckdb::VectorType::CONSTANT_VECTOR);
      for (idx_t row = 1; row < count && !column.context.misfit.cause.empty(); ++row)
        misfits_.emplace(row, column.context.misfit);
    }
    rows.SetCardinality(count);
    if (misfits_.empty()) return true;
    duckdb::SelectionVector good(count);
    idx_t kept = 0;
    for (idx_t row = 0; row < count; ++row) {
      if (const auto misfit = misfits_.find(row); misfit != misfits_.end()) {
        const int64_t number = cursor_->first_row + static_cast<int64_t>(row) + 1;
        scan_.rejects.add({input_.file, "row", number, misfit->second, record_of(stored, row)});
      } else {
        good.set_index(kept++, row);
      }
    }
    rows.Slice(good, kept);
    return kept > 0;
  }

  bool pass(const Column& column, Vector& source, Vector& result, idx_t count) const {
    if (!column.field.nullable && duckdb::VectorOperations::HasNull(source, count)) return false;
    if (source.GetType() == LogicalType::TIMESTAMP_NS && result.GetType() == LogicalType::TIMESTAMP)
      return to_whole_micros(source, result, count);
    if (holds_text(source, result) || !casts_exactly(source.GetType(), result.GetType())) return false;
    if (source.GetType() == result.GetType()) {
      result.Reference(source);
      return true;
    }
    Vector cast(result.GetType(), count);
    std::string error;
    const bool fits = open_.is_in_utc(*column.source)
                          ? duckdb::VectorOperations::DefaultTryCast(source, cast, count, &error)
                          : duckdb::VectorOperations::TryCast(scan_.context, source, cast, count, &error);
    if (fits) result.Reference(cast);
    return fits;
  }

  void write_each(Column& column, Vector* source, Vector& result, idx_t count) {
    const bool is_flat = source != nullptr && !source->GetType().IsNested();
    Vector spelled(LogicalType::VARCHAR, count);
    const bool is_bytes = is_flat && holds_text(*source, result);
    if (is_bytes) {
      spelled.Reinterpret(*source);
    } else if (is_flat) {
      duckdb::VectorOperations::DefaultCast(*source, spelled, count);
    }
    spelled.Flatten(count);
    std::vector<Cell> cells;
    std::deque<std::string> texts;
    for (idx_t row = 0; row < count; ++row) {
      cells.clear();
      if (source == nullptr) {
        cells.push_back(column.absent);
      } else if (!is_flat) {
        texts.clear();
        append_cells(source->GetValue(row), {}, cells, texts);
      } else if (duckdb::FlatVector::IsNull(spelled, row)) {
        cells.emplace_back();
      } else {
        const duckdb::string_t& value = duckdb::FlatVector::GetData<duckdb::string_t>(spelled)[row];
        cells.push_back({.text = {value.GetData(), value.GetSize()}, .kind = cell_kind_of(source->GetType())});
      }
      const std::string_view spelling = cells[0].text;
      if (is_bytes && !spelling.empty() && !duckdb::Value::StringIsValid(spelling.data(), spelling.size())) {
        column.context.misfit = {.column = column.field.name,
                                 .value = std::string(spelling),
                                 .cause = "it is not UTF-8 text. Load it into a BLOB"};
      } else if (column.writer.write(cells[0], result, row)) {
        continue;
      }
      if (column.context.is_guess) give_up_guess();
      duckdb::FlatVector::SetNull(result, row, true);
      misfits_.emplace(row, column.context.misfit);
    }
  }

  std::string record_of(const DataChunk& stored, idx_t row) const {
    duckdb::child_list_t<duckdb::Value> values;
    for (size_t i = 0; i < stored.ColumnCount(); ++i) values.emplace_back(input_.names[i], stored.GetValue(i, row));
    return duckdb::Value::STRUCT(std::move(values)).ToString();
  }

  OpenTyped& open_;
  std::unique_ptr<TypedFile::Cursor> cursor_;
  std::map<idx_t, Misfit> misfits_;  // the first of each row
};

std::unique_ptr<OpenInput::Reader> OpenTyped::reader() { return std::make_unique<TypedReader>(scan_, input_, *this); }

}  // namespace

duckdb::vector<LogicalType> GroupScan::types() const {
  duckdb::vector<LogicalType> types;
  for (const size_t column : group.columns)
    types.push_back(to_duckdb(with_text_for_void(plan.columns[column].field.type)));
  return types;
}

std::unique_ptr<OpenInput> open_input(const GroupScan& scan, const Input& input) {
  if (input.text) return std::make_unique<OpenText>(scan, input);
  return std::make_unique<OpenTyped>(scan, input);
}

}  // namespace lakelet::engine::load
