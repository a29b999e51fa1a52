#include "engine/load/rejects.h"

#include "engine/errors.h"
#include "model/json_string.h"

namespace lakelet::engine::load {
namespace {

constexpr size_t kBufferBytes = size_t{1} << 20;
constexpr std::array kColumns{"file", "line", "column", "value", "reason", "record"};

// Bytes that are no UTF-8 are spelled out, so that the file can itself be loaded.
std::string as_text(std::string_view bytes) {
  if (duckdb::Value::StringIsValid(bytes.data(), bytes.size())) return std::string(bytes);
  std::string result;
  for (const char byte : bytes)
    result += byte >= 0 ? std::string(1, byte) : format_text("\\x{:02X}", static_cast<unsigned char>(byte));
  return result;
}

std::string as_csv(const std::string& value) {
  const bool is_plain = value.find_first_of(",\"\r\n ") == std::string::npos;
  return is_plain ? value : '"' + duckdb::StringUtil::Replace(value, "\"", "\"\"") + '"';
}

}  // namespace

void Rejects::add(const BadRow& row) {
  const Misfit& misfit = row.misfit;
  const auto reason = [&] {
    if (misfit.column.empty()) return format_text("{}: {}", text::shown(row.record), misfit.cause);
    return format_text(R"(column "{}", value {}: {})", misfit.column, text::shown(misfit.value), misfit.cause);
  };
  if (is_audit_ ? misfit.is_inexact : settings_.rejects.empty() && !settings_.ignores_errors) {
    fail(ErrorKind::kInvalid, "{} {}, {}. {} sets such rows aside", row.unit, row.number, reason(),
         settings_.option("rejects", "FILE"));
  }
  ++count_;
  if (listener_) {
    listener_({.number = row.number,
               .place = as_text(format_text("{}, {} {}", row.file.label, row.unit, row.number)),
               .reason = as_text(reason()),
               .record = std::string(row.record)});
  }
  if (settings_.rejects.empty()) return;
  const std::array values{as_text(row.file.label), std::to_string(row.number), as_text(misfit.column),
                          as_text(misfit.value),   as_text(misfit.cause),      as_text(row.record)};
  const bool is_json = file_type_of(settings_.rejects) == FileType::kJson;
  const std::scoped_lock lock(mutex_);
  for (size_t i = 0; i < values.size(); ++i) {
    if (is_json) buffer_ += format_text("{}\"{}\":", i == 0 ? "{" : "", kColumns[i]);
    if (is_json && i != 1) {
      append_json_string(buffer_, values[i]);
    } else {
      buffer_ += as_csv(values[i]);
    }
    buffer_ += i + 1 < values.size() ? "," : is_json ? "}\n" : "\n";
  }
  if (buffer_.size() >= kBufferBytes) flush();
}

void Rejects::flush() {
  using Flags = duckdb::FileFlags;
  if (!file_) {
    file_ = duckdb::FileSystem::GetFileSystem(context_).OpenFile(
        settings_.rejects, Flags::FILE_FLAGS_WRITE | Flags::FILE_FLAGS_FILE_CREATE_NEW);
    if (file_type_of(settings_.rejects) != FileType::kJson) buffer_.insert(0, "file,line,column,value,reason,record\n");
  }
  file_->Write(buffer_.data(), buffer_.size());
  buffer_.clear();
}

void Rejects::finish() {
  if (settings_.rejects.empty()) return;
  in_context("Cannot write the rejects", [&] {
    flush();
    if (!file_->IsPipe() && !settings_.rejects.starts_with("/dev/")) file_->Sync();
    file_->Close();
  });
}

}  // namespace lakelet::engine::load
