#include "ingest/sources.h"

#include "ingest/files/source.h"
#include "ingest/kafka/source.h"
#include "model/error.h"
#include "storage/module.h"
#include "storage/schemes.h"

namespace lakelet::ingest {
namespace {

std::unique_ptr<Source> open_in_module(std::string_view module, std::string_view purpose,
                                       const SourceOptions& options) {
  std::unique_ptr<Source> source;
  using OpenSource = void(const SourceOptions&, std::unique_ptr<Source>&);
  reinterpret_cast<OpenSource*>(find_in_module(module, "lakelet_open_source", purpose))(options, source);
  return source;
}

}  // namespace

std::unique_ptr<Source> open_source(const Lake& lake, const SourceOptions& options, Position& start) {
  const std::string& scheme = options.address.scheme;
  if (scheme.empty() || names_files(scheme)) return open_folder_source(lake, options);
  if (scheme == "kafka") return kafka::open_source(lake, options, start);
  if (scheme == "postgresql" || scheme == "postgres") return open_in_module("postgresql_source", "PostgreSQL", options);
  if (scheme == "mysql") return open_in_module("mysql_source", "MySQL", options);
  fail(ErrorKind::kInvalid,
       "{} is no source. Give a folder, or an s3://, abfss://, az://, kafka://, postgresql:// or mysql:// address",
       options.address.shown);
}

}  // namespace lakelet::ingest
