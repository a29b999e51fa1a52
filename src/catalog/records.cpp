#include "catalog/records.h"

#include <nlohmann/json.hpp>

#include "model/error.h"
#include "storage/location.h"

namespace lakelet::records {
namespace {

using nlohmann::json;

constexpr int kFormatVersion = 1;

std::string encode(const std::string& id, json fields) {
  fields["format_version"] = kFormatVersion;
  fields["id"] = id;
  try {
    return fields.dump(2) + "\n";
  } catch (const json::exception&) {
    fail(ErrorKind::kInvalid, "A name, location or definition is not valid UTF-8, so the lake cannot record it.");
  }
}

[[noreturn]] void fail_damaged(const std::string& path) {
  fail(ErrorKind::kCorrupt, "'{}' is damaged. Restore it, or drop what it describes and create that again.", path);
}

template <typename Read>
auto decode(const std::string& path, std::string_view bytes, const Read& read) {
  try {
    const json record = json::parse(bytes);
    const auto version = record.at("format_version").get<int64_t>();
    if (version < 1) fail_damaged(path);
    if (version > kFormatVersion) {
      fail(ErrorKind::kUnsupported, "'{}' has format version {}, and this Lakelet reads up to {}. Upgrade Lakelet.",
           path, version, kFormatVersion);
    }
    return read(record);
  } catch (const json::exception&) {
    fail_damaged(path);
  }
}

}  // namespace

std::string encode_marker(const std::string& id) { return encode(id, json::object()); }

std::string encode_view(const std::string& id, const ViewDefinition& view) { return encode_hosted_view(view, {id}); }

std::string encode_hosted_view(const ViewDefinition& view, const HostedView& hosted) {
  json fields{{"sql", view.sql}, {"aliases", view.aliases}, {"comment", view.comment}};
  if (!hosted.metadata.empty()) fields["iceberg_metadata"] = hosted.metadata;
  return encode(hosted.id, std::move(fields));
}

std::string encode_namespace(const std::string& id, const Properties& properties) {
  return encode(id, {{"properties", properties}});
}

std::string encode_link(const std::string& id, const Link& link) {
  return encode(id, {{"location", link.location}, {"format", link.format}});
}

std::string encode_tenant(const std::string& id, const TableName& name) {
  return encode(id, {{"namespace", name.space}, {"name", name.name}});
}

std::string encode_dropped(const std::string& id, const Dropped& table) {
  return encode(id, {{"namespace", table.name.space},
                     {"name", table.name.name},
                     {"catalog", table.catalog},
                     {"dropped_at_micros", table.dropped_at.time_since_epoch().count()},
                     {"expires_at_micros", table.expires_at.time_since_epoch().count()},
                     {"folder", table.folder},
                     {"moved_to", table.moved_to},
                     {"entry", table.entry}});
}

void decode_marker(const std::string& path, std::string_view bytes) {
  decode(path, bytes, [](const json& /*record*/) {});
}

ViewDefinition decode_view(const std::string& path, std::string_view bytes) {
  return decode(path, bytes, [](const json& record) {
    return ViewDefinition{.sql = record.at("sql").get<std::string>(),
                          .aliases = record.at("aliases").get<std::vector<std::string>>(),
                          .comment = record.at("comment").get<std::string>()};
  });
}

HostedView decode_hosted_view(const std::string& path, std::string_view bytes) {
  return decode(path, bytes, [](const json& record) {
    return HostedView{record.at("id").get<std::string>(), record.value("iceberg_metadata", "")};
  });
}

Properties decode_namespace(const std::string& path, std::string_view bytes) {
  return decode(path, bytes, [](const json& record) { return record.value("properties", Properties()); });
}

Link decode_link(const std::string& path, std::string_view bytes) {
  return decode(path, bytes, [&](const json& record) {
    const auto location = record.at("location").get<std::string>();
    if (!is_absolute(location)) fail_damaged(path);
    return Link{.location = normalize_location(location), .format = record.at("format").get<std::string>()};
  });
}

TableName decode_tenant(const std::string& path, std::string_view bytes) {
  return decode(path, bytes, [](const json& record) {
    return TableName{.space = record.at("namespace").get<std::string>(), .name = record.at("name").get<std::string>()};
  });
}

Dropped decode_dropped(const std::string& path, std::string_view bytes) {
  return decode(path, bytes, [](const json& record) {
    const auto text = [&](const char* key) { return record.at(key).get<std::string>(); };
    const auto time = [&](const char* key) {
      return Timestamp(std::chrono::microseconds(record.at(key).get<int64_t>()));
    };
    return Dropped{.name = {text("namespace"), text("name")},
                   .catalog = text("catalog"),
                   .dropped_at = time("dropped_at_micros"),
                   .expires_at = time("expires_at_micros"),
                   .folder = text("folder"),
                   .moved_to = text("moved_to"),
                   .entry = record.at("entry").get<Properties>()};
  });
}

}  // namespace lakelet::records
