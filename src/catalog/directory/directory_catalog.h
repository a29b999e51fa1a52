#pragma once

#include <memory>
#include <optional>
#include <string>

#include "catalog/catalog.h"

namespace lakelet {

// The catalog in which a table lies at <lake>/<namespace>/<table>/. It keeps no state outside the store.
std::shared_ptr<Catalog> open_directory_catalog(std::string lake, std::shared_ptr<Formats> formats);
bool is_directory_catalog(const Catalog& catalog);

// These take a directory catalog. The folder in which it first looks for a table of this exact spelling, unless the
// name is invalid.
std::optional<std::string> own_folder_of(Catalog& catalog, const TableName& name);
// Whether a table in that folder was dropped or renamed. It takes one request, and find() takes several.
bool has_left_own_folder(Catalog& catalog, const TableName& name);

}  // namespace lakelet
