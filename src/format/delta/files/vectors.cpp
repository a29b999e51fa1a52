#include "format/delta/files/vectors.h"

#include "codec/deletion_vector.h"
#include "codec/file_window.h"
#include "format/delta/stats/stats_json.h"
#include "model/binary_text.h"
#include "model/format_text.h"
#include "storage/location.h"

namespace lakelet::delta {
namespace {

constexpr size_t kEncodedUuidLength = 20;
constexpr char kFileVersion = 1;

PositionSet fetch_vector(const TableFolder& folder, const VectorDescriptor& vector, const std::string& path) {
  if (vector.size_bytes < 0 || vector.offset.value_or(0) < 0)
    fail(ErrorKind::kCorrupt, "its size or offset is negative");
  const auto size = static_cast<size_t>(vector.size_bytes);
  if (path.empty()) return decode_vector(decode_z85(vector.path_or_inline).substr(0, size));
  const std::string frame = read_stated_range(*folder.store().open(path, std::nullopt), vector.offset.value_or(0),
                                              static_cast<int64_t>(size + kVectorFrameBytes));
  return decode_vector(unframe_vector(frame));
}

}  // namespace

std::string vector_path(const TableFolder& folder, const VectorDescriptor& vector) {
  const std::string_view text = vector.path_or_inline;
  if (vector.storage_type == 'i') return {};
  if (vector.storage_type == 'p') return folder.resolve(text);
  if (vector.storage_type != 'u' || text.size() < kEncodedUuidLength) {
    folder.refuse(ErrorKind::kCorrupt, "the deletion vector '{}' is of no known kind. Restore the log from a copy.",
                  vector.unique_id());
  }
  const std::string_view prefix = text.substr(0, text.size() - kEncodedUuidLength);
  try {
    const std::string name = "deletion_vector_" + format_uuid(decode_z85(text.substr(prefix.size()))) + ".bin";
    return child_of(child_of(folder.location, prefix), name);
  } catch (const Error& error) {
    folder.refuse(ErrorKind::kCorrupt, "{}: '{}'. Restore the log from a copy.", error.what(), text);
  }
}

PositionSet read_vector(const TableFolder& folder, const FileAction& file) {
  if (!file.extras.vector) return {};
  const VectorDescriptor& vector = *file.extras.vector;
  const std::string path = vector_path(folder, vector);
  try {
    PositionSet positions = fetch_vector(folder, vector, path);
    if (positions.size() != vector.cardinality) {
      fail(ErrorKind::kCorrupt, "it deletes {} rows, and the log says {}", positions.size(), vector.cardinality);
    }
    if (!positions.empty() && positions.highest() >= parse_row_count(file.stats).value_or(INT64_MAX)) {
      fail(ErrorKind::kCorrupt, "it deletes a row past the end of the data file");
    }
    return positions;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCorrupt && error.kind() != ErrorKind::kNotFound) throw;
    const std::string cause =
        error.kind() == ErrorKind::kNotFound ? "missing" : format_text("damaged ({})", error.what());
    folder.refuse(ErrorKind::kCorrupt,
                  "the deletion vector of {}, in {}, is {}. Restore it from a copy, or read another version.",
                  file.path, path.empty() ? "the log" : file_name_of(path), cause);
  }
}

VectorFile::VectorFile(const TableFolder& folder, std::string_view subfolder)
    : folder_(folder),
      encoded_uuid_(std::string(subfolder) +
                    encode_z85(parse_uuid(folder.services.environment->random_uuid()).value())),
      path_(vector_path(folder, {.path_or_inline = encoded_uuid_})),
      bytes_(1, kFileVersion) {}

VectorDescriptor VectorFile::add(const PositionSet& positions) {
  const std::string vector = encode_vector(positions);
  const size_t offset = bytes_.size();
  bytes_ += frame_vector(vector);
  if (bytes_.size() > INT32_MAX) {
    folder_.refuse(ErrorKind::kUnsupported,
                   "one commit's deletion vectors pass 2 GB. Delete the rows in several steps.");
  }
  return {.path_or_inline = encoded_uuid_,
          .offset = static_cast<int32_t>(offset),
          .size_bytes = static_cast<int32_t>(vector.size()),
          .cardinality = positions.size()};
}

void VectorFile::write() {
  const std::unique_ptr<ObjectWriter> writer = folder_.store().create(path_);
  writer->append(std::exchange(bytes_, {}));
  writer->finish();
}

}  // namespace lakelet::delta
