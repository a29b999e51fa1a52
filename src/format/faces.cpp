#include "format/faces.h"

#include "format/damage.h"
#include "format/delta/delta_format.h"
#include "format/delta/face/face.h"
#include "format/iceberg/face/face.h"
#include "format/iceberg/iceberg_format.h"
#include "format/publishing.h"
#include "model/error.h"
#include "model/text.h"

namespace lakelet {
namespace {

// nullptr if it has been withdrawn, or if a table of its own lies in its place.
SnapshotPtr newest_of(TableLog& face) {
  SnapshotPtr newest = face.latest();
  return newest && face.publishing()->is_face(*newest->metadata()) ? newest : nullptr;
}

bool stands(TableLog& face) {
  try {
    return newest_of(face) != nullptr;
  } catch (const Error& error) {
    if (!shows_damage(error)) throw;
    return true;
  }
}

[[noreturn]] void fail_in_face(const TableLog& face, const Error& error) {
  if (!shows_damage(error)) throw Error(error);
  fail(error.kind(), "The published {} face at {} cannot be read, so CALL unpublish and publish it again. {}",
       face.format_name(), face.location(), error.what());
}

}  // namespace

std::unordered_set<std::string> Face::pinned_files(Timestamp cutoff) const {
  try {
    const SnapshotPtr newest = newest_of(*log);
    return newest ? log->publishing()->pinned_files(*newest, cutoff) : std::unordered_set<std::string>();
  } catch (const Error& error) {
    fail_in_face(*log, error);
  }
}

void Face::expire(Timestamp cutoff) const {
  try {
    log->publishing()->expire(cutoff);
  } catch (const Error& error) {
    fail_in_face(*log, error);
  }
}

void Face::withdraw() const { log->publishing()->withdraw(); }

std::optional<std::string> face_location(const std::string& location, std::string_view format) {
  if (equals_ignoring_case(format, delta::delta_format().name())) return location;
  if (equals_ignoring_case(format, iceberg::iceberg_format().name())) return iceberg::face_location(location);
  return std::nullopt;
}

std::vector<Face> faces_of(const Services& services, const std::string& location, std::string_view source_format) {
  std::vector<Face> faces;
  const auto add = [&](const TableFormat& format) {
    std::shared_ptr<TableLog> log = format.open(services, face_location(location, format.name()).value());
    if (stands(*log)) faces.push_back({std::move(log)});
  };
  if (source_format != delta::delta_format().name() && delta::may_hold_face(*services.store, location))
    add(delta::delta_format());
  if (source_format != iceberg::iceberg_format().name()) add(iceberg::iceberg_format());
  return faces;
}

std::unordered_set<std::string> files_pinned_by_faces(const Services& services, const std::string& location,
                                                      std::string_view source_format) {
  std::unordered_set<std::string> paths;
  for (const Face& face : faces_of(services, location, source_format)) paths.merge(face.pinned_files(Timestamp::max()));
  return paths;
}

}  // namespace lakelet
