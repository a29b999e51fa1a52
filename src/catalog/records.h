#pragma once

#include <string>
#include <string_view>

#include "catalog/catalog.h"

// Lakelet's own records in a catalog: small JSON objects with a format version and a random id.
namespace lakelet::records {

struct Link {
  std::string location;
  std::string format;
};

// A table that UNDROP can bring back.
struct Dropped {
  TableName name{};
  std::string catalog{};  // tells apart the catalogs that share a warehouse
  Timestamp dropped_at{};
  Timestamp expires_at{};
  std::string folder{};    // the table's own, which is deleted at the end; empty for an external table
  std::string moved_to{};  // where the files of that folder lie, if not there
  Properties entry{};      // what the catalog needs to name the table again
};

// What a view's record has besides, where a server's client made it.
struct HostedView {
  std::string id{};
  std::string metadata{};  // Iceberg's, in JSON; empty if SQL made the view
};

std::string encode_marker(const std::string& id);
std::string encode_view(const std::string& id, const ViewDefinition& view);
std::string encode_hosted_view(const ViewDefinition& view, const HostedView& hosted);
std::string encode_namespace(const std::string& id, const Properties& properties);
std::string encode_link(const std::string& id, const Link& link);
std::string encode_tenant(const std::string& id, const TableName& name);
std::string encode_dropped(const std::string& id, const Dropped& table);

// These throw kCorrupt, or kUnsupported for a newer version, naming `path`.
void decode_marker(const std::string& path, std::string_view bytes);
ViewDefinition decode_view(const std::string& path, std::string_view bytes);
HostedView decode_hosted_view(const std::string& path, std::string_view bytes);
Properties decode_namespace(const std::string& path, std::string_view bytes);
Link decode_link(const std::string& path, std::string_view bytes);
TableName decode_tenant(const std::string& path, std::string_view bytes);
Dropped decode_dropped(const std::string& path, std::string_view bytes);

}  // namespace lakelet::records
