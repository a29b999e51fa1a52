#include "engine/io/store_file_system.h"

#include <fnmatch.h>

#include <duckdb/common/compressed_file_system.hpp>
#include <duckdb/common/file_opener.hpp>
#include <duckdb/common/virtual_file_system.hpp>
#include <mutex>
#include <set>

#include "engine/errors.h"
#include "engine/io/buffered_reader.h"
#include "engine/workspace.h"
#include "storage/location.h"
#include "storage/remote/remote_files.h"

namespace lakelet::engine {
namespace {

using duckdb::FileHandle;
using duckdb::FileOpener;
using duckdb::FileOpenFlags;
using duckdb::idx_t;
using duckdb::OpenFileInfo;
using duckdb::optional_ptr;

constexpr const char* kTableFileSize = "lakelet_size";
constexpr const char* kTableFileOffset = "lakelet_offset";
constexpr const char* kIsOpened = "lakelet_is_opened";

struct Presuming final : duckdb::ClientContextState {
  static constexpr const char* kKey = "lakelet_presumptions";

  explicit Presuming(std::shared_ptr<remote::Presumptions> given) : presumptions(std::move(given)) {}

  std::shared_ptr<remote::Presumptions> presumptions;
};

// It has the option kTableFileSize, and kIsOpened if `file` is set.
struct OpenedFileInfo final : duckdb::ExtendedOpenFileInfo {
  std::shared_ptr<remote::RemoteFile> file;

  // DuckDB opens a file for its footer, and again for each thread. A local one is opened once for them all.
  std::mutex mutex;
  ObjectInfo local_info;
  std::shared_ptr<ObjectReader> local;
};

std::optional<int64_t> number_in(const OpenFileInfo& file, const char* option) {
  if (!file.extended_info) return std::nullopt;
  const auto number = file.extended_info->options.find(option);
  if (number == file.extended_info->options.end()) return std::nullopt;
  return number->second.GetValue<int64_t>();
}

std::optional<int64_t> size_in_table(const OpenFileInfo& file) { return number_in(file, kTableFileSize); }

// The paths of uploads that were begun and not finished. Thread-safe.
class Uploads {
 public:
  void begin(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    paths_.insert(path);
  }
  // False if there was none.
  bool end(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    return paths_.erase(path) > 0;
  }

 private:
  std::mutex mutex_;
  std::set<std::string> paths_;
};

struct ObjectHandle final : FileHandle {
  using FileHandle::FileHandle;

  void Close() override {
    if (!writer) return;
    called_by_duckdb([&] { writer->finish(); });
    writer.reset();
    uploads->end(path);
  }

  ObjectInfo info;
  std::unique_ptr<ObjectReader> reader;
  std::shared_ptr<remote::RemoteFile> remote;  // in place of the reader
  std::unique_ptr<ObjectWriter> writer;
  Uploads* uploads = nullptr;  // set with the writer
  int64_t start = 0;           // of a file inside another
  int64_t position = 0;
};

class StoreFileSystem final : public duckdb::FileSystem {
 public:
  explicit StoreFileSystem(std::shared_ptr<ObjectStore> store) : store_(std::move(store)) {}

  ObjectStore& store() const { return *store_; }

  std::shared_ptr<remote::RemoteFile> open_remote(optional_ptr<duckdb::ClientContext> context, const std::string& path,
                                                  int64_t size_bytes,
                                                  std::shared_ptr<remote::ReadCounts> counts) const {
    const auto presuming = context ? context->registered_state->Get<Presuming>(Presuming::kKey) : nullptr;
    return std::make_shared<remote::RemoteFile>(*store_, path, size_bytes, std::move(counts),
                                                presuming ? presuming->presumptions.get() : nullptr);
  }

  std::string GetName() const override { return "LakeletStore"; }
  bool CanHandleFile(const std::string& path) override { return is_remote(path) && !path.starts_with("file:"); }
  bool CanSeek() override { return true; }
  bool OnDiskFile(FileHandle& handle) override { return !is_remote(handle.path); }
  std::string PathSeparator(const std::string& /*path*/) override { return "/"; }

  duckdb::unique_ptr<FileHandle> OpenFileExtended(const OpenFileInfo& file, FileOpenFlags flags,
                                                  optional_ptr<FileOpener> opener) override {
    return called_by_duckdb([&]() -> duckdb::unique_ptr<FileHandle> {
      const std::optional<int64_t> known_size = size_in_table(file);
      const std::string path = known_size ? file.path : normalize_location(file.path);
      auto handle = duckdb::make_uniq<ObjectHandle>(*this, file.path, flags);
      if (flags.OpenForWriting()) {
        handle->writer = store_->create(path);
        handle->uploads = &uploads_;
        uploads_.begin(file.path);
        return handle;
      }
      handle->start = number_in(file, kTableFileOffset).value_or(0);
      const std::string whole = handle->start == 0 ? path : path.substr(0, path.rfind('#'));
      if (known_size && is_read_remotely({.path = whole, .size_bytes = *known_size})) {
        handle->remote = file.extended_info->options.contains(kIsOpened)
                             ? static_cast<const OpenedFileInfo&>(*file.extended_info).file
                             : open_remote(FileOpener::TryGetClientContext(opener), whole, handle->start + *known_size,
                                           std::make_shared<remote::ReadCounts>());
        handle->info = {.size_bytes = *known_size, .etag = handle->remote->version()};
        return handle;
      }
      if (known_size) {
        open_local(static_cast<OpenedFileInfo&>(*file.extended_info), whole, *known_size, *handle);
        return handle;
      }
      const std::optional<ObjectInfo> info = store_->head(path);
      if (!info && flags.ReturnNullIfNotExists()) return nullptr;
      if (!info) fail(ErrorKind::kNotFound, "There is no file {}", path);
      handle->info = *info;
      handle->reader = store_->open(path, info->size_bytes);
      return handle;
    });
  }
  bool SupportsOpenFileExtended() const override { return true; }

  void Read(FileHandle& handle, void* buffer, int64_t size, idx_t offset) override {
    const std::span bytes(static_cast<char*>(buffer), static_cast<size_t>(size));
    const auto& object = handle.Cast<ObjectHandle>();
    const remote::RemoteFile::Piece piece{object.start + static_cast<int64_t>(offset), bytes};
    called_by_duckdb(
        [&] { object.remote ? object.remote->read({&piece, 1}) : object.reader->read(piece.offset, bytes); });
  }
  int64_t Read(FileHandle& handle, void* buffer, int64_t size) override {
    auto& object = handle.Cast<ObjectHandle>();
    size = std::clamp<int64_t>(object.info.size_bytes - object.position, 0, size);
    if (size > 0) Read(handle, buffer, size, static_cast<idx_t>(object.position));
    object.position += size;
    return size;
  }
  int64_t Write(FileHandle& handle, void* buffer, int64_t size) override {
    auto& object = handle.Cast<ObjectHandle>();
    called_by_duckdb([&] { object.writer->append({static_cast<const char*>(buffer), static_cast<size_t>(size)}); });
    object.info.size_bytes = object.position += size;
    return size;
  }
  void FileSync(FileHandle& /*handle*/) override {}
  void Seek(FileHandle& handle, idx_t offset) override {
    handle.Cast<ObjectHandle>().position = static_cast<int64_t>(offset);
  }
  idx_t SeekPosition(FileHandle& handle) override { return static_cast<idx_t>(handle.Cast<ObjectHandle>().position); }

  int64_t GetFileSize(FileHandle& handle) override { return handle.Cast<ObjectHandle>().info.size_bytes; }
  std::string GetVersionTag(FileHandle& handle) override { return handle.Cast<ObjectHandle>().info.etag; }
  duckdb::timestamp_t GetLastModifiedTime(FileHandle& handle) override {
    return duckdb::timestamp_t(handle.Cast<ObjectHandle>().info.modified.time_since_epoch().count());
  }

  bool FileExists(const std::string& path, optional_ptr<FileOpener> /*opener*/) override {
    return called_by_duckdb([&] { return store_->head(normalize_location(path)).has_value(); });
  }
  bool DirectoryExists(const std::string& path, optional_ptr<FileOpener> /*opener*/) override {
    return called_by_duckdb([&] { return !store_->list(normalize_location(path), {}).empty(); });
  }
  void CreateDirectory(const std::string& /*path*/, optional_ptr<FileOpener> /*opener*/) override {}
  void RemoveFile(const std::string& path, optional_ptr<FileOpener> /*opener*/) override {
    // A failed COPY removes its target. An unfinished upload left nothing there, so that would be an earlier file.
    if (uploads_.end(path)) return;
    called_by_duckdb([&] { store_->remove(std::array{normalize_location(path)}); });
  }
  bool ListFiles(const std::string& folder, const std::function<void(const std::string&, bool)>& found,
                 FileOpener* /*opener*/) override {
    const auto objects = called_by_duckdb([&] { return store_->list(normalize_location(folder), {}); });
    for (const ObjectInfo& object : objects) found(std::string(file_name_of(object.path)), object.is_folder);
    return !objects.empty();
  }

  duckdb::vector<OpenFileInfo> Glob(const std::string& path, FileOpener* /*opener*/) override {
    if (!HasGlob(path)) return {OpenFileInfo(path)};
    return called_by_duckdb([&] { return matches(normalize_location(path)); });
  }

 private:
  void open_local(OpenedFileInfo& file, const std::string& path, int64_t size_bytes, ObjectHandle& handle) const {
    const std::scoped_lock lock(file.mutex);
    if (!file.local) {
      const std::optional<ObjectInfo> info =
          handle.start == 0 ? store_->head(path) : ObjectInfo{.size_bytes = size_bytes, .etag = "immutable"};
      if (!info) fail(ErrorKind::kNotFound, "There is no file {}", path);
      file.local_info = *info;
      file.local = store_->open(path, handle.start + info->size_bytes);
    }
    handle.info = file.local_info;
    handle.reader = std::make_unique<BufferedReader>(file.local);
  }

  duckdb::vector<OpenFileInfo> matches(const std::string& pattern) const {
    const std::string folder = pattern.substr(0, pattern.rfind('/', pattern.find_first_of("*?[")));
    // "**/" stands for any number of folders, which is what a lone star matches without FNM_PATHNAME.
    const size_t any_depth = pattern.find("**");
    const int flags = any_depth == std::string::npos ? FNM_PATHNAME : 0;
    const std::string at_top = any_depth == std::string::npos ? pattern : std::string(pattern).erase(any_depth, 3);
    duckdb::vector<OpenFileInfo> files;
    for (const ObjectInfo& object : store_->list(folder, {.recursive = true})) {
      const char* name = object.path.c_str();
      if (fnmatch(pattern.c_str(), name, flags) == 0 || fnmatch(at_top.c_str(), name, FNM_PATHNAME) == 0) {
        files.emplace_back(object.path);
      }
    }
    return files;
  }

  std::shared_ptr<ObjectStore> store_;
  Uploads uploads_;
};

// DuckDB's compressing handle never closes the one beneath it, and only that finishes an upload.
class CompressedUploads final : public duckdb::FileSystem {
 public:
  duckdb::unique_ptr<FileHandle> wrap(duckdb::unique_ptr<FileHandle> file) {
    if (dynamic_cast<duckdb::CompressedFile*>(file.get()) == nullptr) return file;
    auto upload = duckdb::make_uniq<Upload>(*this, file->path, file->GetFlags());
    upload->stream = std::move(file);
    return upload;
  }

  std::string GetName() const override { return "LakeletCompressedUploads"; }
  int64_t Write(FileHandle& handle, void* buffer, int64_t size) override {
    return handle.Cast<Upload>().stream->Write(buffer, static_cast<idx_t>(size));
  }
  int64_t GetFileSize(FileHandle& handle) override {
    return static_cast<int64_t>(handle.Cast<Upload>().stream->GetFileSize());
  }
  void FileSync(FileHandle& /*handle*/) override {}

 private:
  struct Upload final : FileHandle {
    using FileHandle::FileHandle;

    void Close() override {
      stream->Close();
      stream->Cast<duckdb::CompressedFile>().child_handle->Close();
    }

    duckdb::unique_ptr<FileHandle> stream;
  };
};

class RoutingFileSystem final : public duckdb::VirtualFileSystem {
 public:
  explicit RoutingFileSystem(const std::shared_ptr<ObjectStore>& store) : table_files_(store) {
    RegisterSubSystem(duckdb::make_uniq<StoreFileSystem>(store));
  }

  const StoreFileSystem& table_files() const { return table_files_; }

 protected:
  duckdb::unique_ptr<FileHandle> OpenFileExtended(const OpenFileInfo& file, FileOpenFlags flags,
                                                  optional_ptr<FileOpener> opener) override {
    if (size_in_table(file)) return table_files_.OpenFileExtended(file, flags, opener);
    if (flags.OpenForWriting() && is_remote(file.path))
      return compressed_uploads_.wrap(VirtualFileSystem::OpenFileExtended(file, flags, opener));
    auto context = FileOpener::TryGetClientContext(opener);
    PipeCopies* copies = context && !flags.OpenForWriting() ? Workspace::pipe_copies_of(*context) : nullptr;
    if (copies == nullptr || !IsPipe(file.path, opener))
      return VirtualFileSystem::OpenFileExtended(file, flags, opener);
    const std::string copy = called_by_duckdb([&] { return copies->copy_of(file.path); });
    return VirtualFileSystem::OpenFileExtended(OpenFileInfo(copy), flags, opener);
  }

 private:
  StoreFileSystem table_files_;
  CompressedUploads compressed_uploads_;
};

const StoreFileSystem& table_files_of(duckdb::DatabaseInstance& database) {
  return static_cast<const RoutingFileSystem&>(*duckdb::DBConfig::GetConfig(database).file_system).table_files();
}

}  // namespace

duckdb::unique_ptr<duckdb::FileSystem> make_file_system(const std::shared_ptr<ObjectStore>& store) {
  return duckdb::make_uniq<RoutingFileSystem>(store);
}

OpenFileInfo table_file(const DataFile& file, int64_t offset, std::shared_ptr<remote::RemoteFile> opened) {
  // DuckDB caches a file's bytes by its path.
  OpenFileInfo info(offset == 0 ? file.path : file.path + '#' + std::to_string(offset));
  const auto extended = duckdb::make_shared_ptr<OpenedFileInfo>();
  if (opened) extended->options[kIsOpened] = duckdb::Value::BOOLEAN(true);
  extended->file = std::move(opened);
  info.extended_info = extended;
  info.extended_info->options[kTableFileSize] = duckdb::Value::BIGINT(file.size_bytes);
  if (offset != 0) info.extended_info->options[kTableFileOffset] = duckdb::Value::BIGINT(offset);
  return info;
}

bool is_read_remotely(const DataFile& file) { return file.size_bytes > 0 && is_remote(file.path); }

std::shared_ptr<remote::RemoteFile> open_remote_file(duckdb::ClientContext& context, const DataFile& file,
                                                     int64_t offset, std::shared_ptr<remote::ReadCounts> counts) {
  return table_files_of(*context.db).open_remote(&context, file.path, offset + file.size_bytes, std::move(counts));
}

void presume_cached_files(duckdb::ClientContext& context, std::shared_ptr<remote::Presumptions> presumptions) {
  context.registered_state->Remove(Presuming::kKey);
  if (presumptions) context.registered_state->GetOrCreate<Presuming>(Presuming::kKey, std::move(presumptions));
}

std::shared_ptr<remote::RemoteFiles> remote_files_of(duckdb::DatabaseInstance& database) {
  return remote::remote_files_of(table_files_of(database).store());
}

}  // namespace lakelet::engine
