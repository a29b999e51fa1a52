#include "ingest/sources.h"

#include "ingest/kafka/source.h"
#include "model/error.h"

namespace lakelet::ingest {

std::unique_ptr<Source> open_source([[maybe_unused]] const Lake& lake, const SourceOptions& options) {
  const std::string& scheme = options.address.scheme;
  if (scheme == "kafka") return kafka::open_source(options);

  fail(ErrorKind::kInvalid, "{} is no source. Give a folder, or an s3://, kafka://, postgresql:// or mysql:// address",
       options.address.shown);
}

}  // namespace lakelet::ingest
