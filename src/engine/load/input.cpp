#include "engine/load/input.h"

#include <duckdb/parallel/task_scheduler.hpp>

#include "model/parallel.h"

namespace lakelet::engine::load {
namespace {

// A table that exists needs only the styles of the values, and those are looked for again when they are in doubt.
constexpr size_t kStyleSampleRows = 256;
constexpr int64_t kLikelyRowBytes = 100;

std::optional<FileType> type_by_content(std::string_view start, std::optional<FileType> by_name) {
  const auto is_control = [](char byte) {
    return byte >= 0 && byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r';
  };
  const bool is_text = std::ranges::none_of(start, is_control);
  if (start.starts_with("PAR1") && !is_text) return FileType::kParquet;
  if (start.starts_with("ORC") && !is_text) return FileType::kOrc;
  if (start.starts_with("Obj\x01")) return FileType::kAvro;
  constexpr std::pair<std::string_view, const char*> kOthers[] = {
      {"PK\x03\x04", "a zip archive or an Excel workbook. Unpack it, or save the sheet as CSV"},
      {"\xd0\xcf\x11\xe0", "an Excel workbook. Save the sheet as CSV"},
      {"BZh91AY", "compressed with bzip2. Unpack it, or use gzip or zstd"},
      {"\xfd\x37zXZ", "compressed with xz. Unpack it, or use gzip or zstd"}};
  for (const auto& [magic, what] : kOthers) {
    if (start.starts_with(magic)) fail(ErrorKind::kUnsupported, "it is {}", what);
  }
  return by_name;
}

bool has_nanos(const Field& field) {
  return field.type.is_in_nanoseconds() || std::ranges::any_of(field.type.children, has_nanos);
}

class Looker {
 public:
  Looker(QueryRunner& runner, Files& files, const Settings& settings, std::span<const Field> columns)
      : runner_(runner), context_(runner.context()), files_(files), settings_(settings), columns_(columns) {
    const auto is_nanos = [](const auto& type) { return duckdb::StringUtil::CIEquals(type.second, "timestamp_ns"); };
    if (settings.allows_rounding) nanos_ = Nanos::kDrop;
    if (std::ranges::any_of(columns, has_nanos) || std::ranges::any_of(settings.types, is_nanos)) nanos_ = Nanos::kKeep;
  }

  size_t threads() const {
    return static_cast<size_t>(duckdb::TaskScheduler::GetScheduler(context_).NumberOfThreads());
  }

  void look_at(Input& input) const {
    runner_.check_cancelled();
    const std::optional<FileType> type =
        settings_.file_type == FileType::kBinary ? FileType::kBinary : find_type(input);
    input.type = type.value_or(FileType::kCsv);
    if (input.type == FileType::kCsv || input.type == FileType::kTsv || input.type == FileType::kJson) {
      text::TextFile::Source source{
          .open = [&context = context_, path = input.file.path] { return open_file(context, path); },
          .is_json = type ? std::optional(type == FileType::kJson) : std::nullopt,
          .likely_delimiter = type == FileType::kTsv ? '\t' : ',',
          .threads = threads(),
          .check_cancelled = [&runner = runner_] { runner.check_cancelled(); }};
      input.text = std::make_unique<text::TextFile>(std::move(source), settings_.text, columns_,
                                                    columns_.empty() ? SIZE_MAX : kStyleSampleRows);
      input.likely_rows = input.size_bytes / kLikelyRowBytes + 1;
      return;
    }
    input.nanos = nanos_;
    const std::unique_ptr<TypedFile> file = open_typed_file(context_, input.file, input.type, nanos_);
    input.names = file->names;
    input.types = file->types;
    input.likely_rows = file->rows;
  }

 private:
  std::optional<FileType> find_type(Input& input) const {
    std::unique_ptr<ObjectReader> file = open_file(context_, input.file.path);
    input.size_bytes = file->size();
    std::string start(static_cast<size_t>(std::min<int64_t>(input.size_bytes, 64)), '\0');
    if (!start.empty()) file->read(0, start);
    const bool is_packed = text::is_packed(start);
    if (is_packed) text::open_unpacked(std::move(file))->read(start = "");
    const std::optional<FileType> type =
        settings_.file_type ? settings_.file_type : type_by_content(start.substr(0, 64), file_type_of(input.file.path));
    // These are read in no order.
    if (is_packed && (type == FileType::kParquet || type == FileType::kOrc || type == FileType::kAvro))
      input.file.path = files_.keep(*text::open_unpacked(open_file(context_, input.file.path)));
    return type;
  }

  QueryRunner& runner_;
  duckdb::ClientContext& context_;
  Files& files_;
  const Settings& settings_;
  std::span<const Field> columns_;
  Nanos nanos_ = Nanos::kRefuse;
};

}  // namespace

std::vector<Input> look_at(QueryRunner& runner, Files& files, std::vector<InputFile> found, const Settings& settings,
                           std::span<const Field> table_columns) {
  const Looker looker(runner, files, settings, table_columns);
  std::vector<Input> inputs(found.size());
  for_each_in_parallel(inputs.size(), looker.threads(), [&](size_t i) {
    inputs[i].file = std::move(found[i]);
    reading(inputs[i].file, [&] { looker.look_at(inputs[i]); });
  });
  return inputs;
}

}  // namespace lakelet::engine::load
