#include "engine/load/files.h"

#include <poll.h>
#include <unistd.h>

#include "engine/errors.h"
#include "engine/io/temporary_file.h"
#include "engine/load/settings.h"
#include "model/percent_encoding.h"
#include "storage/location.h"

namespace lakelet::engine::load {
namespace {

std::string last_error() { return std::generic_category().message(errno); }

class FileReader final : public ObjectReader {
 public:
  explicit FileReader(duckdb::unique_ptr<duckdb::FileHandle> handle)
      : handle_(std::move(handle)), size_(static_cast<int64_t>(handle_->GetFileSize())) {}

  int64_t size() const override { return size_; }
  void read(int64_t offset, std::span<char> buffer) override {
    calling_duckdb([&] { handle_->Read(buffer.data(), buffer.size(), static_cast<duckdb::idx_t>(offset)); });
  }

 private:
  duckdb::unique_ptr<duckdb::FileHandle> handle_;
  int64_t size_;
};

class StandardInput final : public text::ByteStream {
 public:
  explicit StandardInput(const QueryRunner& runner) : runner_(runner) {}

  bool read(std::string& bytes) override {
    std::array<char, size_t{64} << 10> buffer;
    for (pollfd input{.fd = STDIN_FILENO, .events = POLLIN};;) {
      runner_.check_cancelled();
      if (poll(&input, 1, 100) <= 0) continue;
      const ssize_t size = ::read(STDIN_FILENO, buffer.data(), buffer.size());
      if (size >= 0) {
        bytes.append(buffer.data(), static_cast<size_t>(size));
        return size > 0;
      }
      if (errno != EINTR && errno != EAGAIN)
        fail(ErrorKind::kUnavailable, "Cannot read standard input: {}", last_error());
    }
  }

 private:
  const QueryRunner& runner_;
};

void add_folder_value(InputFile& file, std::string_view folder) {
  const size_t sign = folder.find('=');
  if (sign == std::string_view::npos || sign == 0) return;
  const std::string_view value = folder.substr(sign + 1);
  const bool is_null = value == "__HIVE_DEFAULT_PARTITION__" || value == "NULL";
  file.folder_values.emplace_back(percent_decode(folder.substr(0, sign)),
                                  is_null ? std::nullopt : std::optional(percent_decode(value)));
}

InputFile input_file(const std::string& path) {
  InputFile file{.path = path, .label = path};
  const auto parts = duckdb::StringUtil::Split(path, '/');
  for (size_t i = 0; i + 1 < parts.size(); ++i) add_folder_value(file, parts[i]);
  return file;
}

// In what a folder or a glob gave of the path.
bool is_hidden(const std::string& path, const std::string& given) {
  const auto named = duckdb::StringUtil::Split(given, '/');
  const auto parts = duckdb::StringUtil::Split(path, '/');
  bool is_hidden = false;
  for (size_t i = 0; i < parts.size(); ++i) {
    const std::string& part = parts[i];
    if (std::ranges::count(named, part) > 0) continue;
    if (part == "_delta_log" || part == ".hoodie" || part.ends_with(".metadata.json")) {
      fail(ErrorKind::kInvalid, "{} holds a table, whose files include deleted rows. Read it with lake_scan", given);
    }
    const bool is_data = i + 1 == parts.size() ? file_type_of(part).has_value() : part.find('=') != std::string::npos;
    is_hidden |= (part.starts_with('.') && !named.back().starts_with('.')) || (part.starts_with('_') && !is_data);
  }
  return is_hidden;
}

// A pattern that matches only this text.
std::string literal(std::string_view path) {
  std::string pattern;
  for (const char letter : path)
    pattern += letter == '[' || letter == '*' || letter == '?' ? format_text("[{}]", letter) : std::string(1, letter);
  return pattern;
}

std::vector<std::string> paths_of(duckdb::FileSystem& system, const std::string& given, size_t& hidden) {
  const bool is_uri = given.find("://") != std::string::npos || given.starts_with("file:");
  const std::string path = is_uri ? normalize_location(given) : given;
  if (system.FileExists(path) || (!is_remote(path) && system.IsPipe(path))) return {path};
  const bool is_folder = !path.empty() && system.DirectoryExists(path);
  if (!is_folder && !duckdb::FileSystem::HasGlob(path))
    fail(ErrorKind::kNotFound, "There is no file {}. Check the path", given);
  std::vector<std::string> paths;
  for (const duckdb::OpenFileInfo& file : system.Glob(is_folder ? system.JoinPath(literal(path), "**") : path)) {
    if (is_hidden(file.path, path)) {
      ++hidden;
    } else {
      paths.push_back(file.path);
    }
  }
  if (paths.empty()) fail(ErrorKind::kNotFound, "There are no files at {}. Check the path", given);
  std::ranges::sort(paths);
  return paths;
}

}  // namespace

Files::~Files() {
  for (const int descriptor : descriptors_) close(descriptor);
}

std::vector<InputFile> Files::find(QueryRunner& runner, const std::vector<std::string>& given, size_t& hidden) {
  std::vector<InputFile> files;
  std::set<std::string> seen;
  for (const std::string& name : given) {
    if (name == "-") {
      StandardInput input(runner);
      if (standard_input_.empty()) standard_input_ = keep(input);
      if (seen.insert(standard_input_).second) files.push_back({.path = standard_input_, .label = "standard input"});
      continue;
    }
    for (const std::string& path : paths_of(duckdb::FileSystem::GetFileSystem(runner.context()), name, hidden)) {
      if (seen.insert(normalize_location(path)).second) files.push_back(input_file(path));
    }
  }
  return files;
}

std::string Files::keep(text::ByteStream& bytes) {
  const auto check = [](bool has_worked) {
    if (has_worked) return;
    fail(ErrorKind::kUnavailable,
         "Cannot keep a copy of the input in the temporary folder: {}. Free some space, or set TMPDIR", last_error());
  };
  const int descriptor = open_temporary_file();
  check(descriptor >= 0);
  {
    const std::scoped_lock lock(mutex_);
    descriptors_.push_back(descriptor);
  }
  for (std::string part; bytes.read(part); part.clear()) {
    for (std::string_view rest = part; !rest.empty();) {
      const ssize_t size = write(descriptor, rest.data(), rest.size());
      check(size > 0);
      rest.remove_prefix(static_cast<size_t>(size));
    }
  }
  return format_text("/proc/self/fd/{}", descriptor);
}

std::unique_ptr<ObjectReader> open_file(duckdb::ClientContext& context, const std::string& path) {
  return calling_duckdb([&] {
    return std::make_unique<FileReader>(
        duckdb::FileSystem::GetFileSystem(context).OpenFile(path, duckdb::FileFlags::FILE_FLAGS_READ));
  });
}

}  // namespace lakelet::engine::load
