#pragma once

#include <duckdb/common/file_system.hpp>
#include <duckdb/common/open_file_info.hpp>
#include <memory>

#include "model/file_slice.h"
#include "storage/object_store.h"

namespace lakelet::remote {
class Presumptions;
class RemoteFile;
class RemoteFiles;
struct ReadCounts;
}  // namespace lakelet::remote

namespace lakelet::engine {

// DuckDB's file system. Tables' files and everything remote go through `store`, so that there is one set of
// credentials and retries; other local files are DuckDB's own business.
duckdb::unique_ptr<duckdb::FileSystem> make_file_system(const std::shared_ptr<ObjectStore>& store);

// How to open a table's file through it. With an `offset`, the file is the stretch of its size that starts there.
// If `opened` is given, every handle reads through that.
duckdb::OpenFileInfo table_file(const DataFile& file, int64_t offset = 0,
                                std::shared_ptr<remote::RemoteFile> opened = nullptr);

// Whether a table's file is read as a RemoteFile.
bool is_read_remotely(const DataFile& file);
std::shared_ptr<remote::RemoteFile> open_remote_file(duckdb::ClientContext& context, const DataFile& file,
                                                     int64_t offset, std::shared_ptr<remote::ReadCounts> counts);
// From now on, the context reads cached files while their versions are being checked. nullptr ends that.
void presume_cached_files(duckdb::ClientContext& context, std::shared_ptr<remote::Presumptions> presumptions);
std::shared_ptr<remote::RemoteFiles> remote_files_of(duckdb::DatabaseInstance& database);

}  // namespace lakelet::engine
