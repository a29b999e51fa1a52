#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "format/table_format.h"
#include "model/error.h"
#include "model/format_text.h"
#include "model/millis.h"

namespace lakelet::delta {

// Where one table lies, and the way to it.
struct TableFolder {
  Services services;
  std::string location;

  ObjectStore& store() const { return *services.store; }
  int64_t now_millis() const;

  std::string log_folder() const;
  std::string log_path(std::string_view name) const;
  std::string commit_path(int64_t version) const;

  // The object that a path in the log names. Such a path is a URI, and is relative to the table or absolute.
  std::string resolve(std::string_view logged_path) const;
  // The path as the log spells it.
  std::string to_logged_path(std::string_view path) const;
  // Equal for all spellings of one path. The result points into `logged_path` or `buffer`.
  std::string_view path_key(std::string_view logged_path, std::string& buffer) const;

  [[noreturn]] void refuse_with(ErrorKind kind, std::string_view cause) const;
  template <typename... Args>
  [[noreturn]] void refuse(ErrorKind kind, std::format_string<Args...> cause, Args&&... args) const {
    refuse_with(kind, format_text(cause, std::forward<Args>(args)...));
  }
};

using TableFolderPtr = std::shared_ptr<const TableFolder>;

}  // namespace lakelet::delta
