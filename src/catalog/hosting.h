#pragma once

#include <functional>
#include <optional>
#include <string>

#include "catalog/catalog.h"

namespace lakelet {

// What a catalog needs besides, for a server to offer all of Iceberg's REST protocol on it. Names are spelled as they
// are stored. Thread-safe.
class Hosting {
 public:
  virtual ~Hosting() = default;

  // nullptr for a catalog that is itself a service.
  static Hosting* of(Catalog& catalog) { return dynamic_cast<Hosting*>(&catalog); }

  virtual Properties namespace_properties(const std::string& space) = 0;
  // Atomic. `edit` may be called again.
  virtual void edit_namespace_properties(const std::string& space, const std::function<void(Properties&)>& edit) = 0;

  // The folder in which another engine may write the files of an Iceberg table, before the commit that creates it.
  virtual std::string stage_table(const TableName& name) = 0;
  // As Catalog::prepare_table(). nullopt unless stage_table() could have given the folder, and it holds no table.
  virtual std::optional<NewTable> staged_table(const TableName& name, const std::string& folder) = 0;

  // A view's record of records.h, or nullopt if there is none.
  virtual std::optional<std::string> view_record(const TableName& name) = 0;
  // False if the view no longer has the `expected` record, or, without one, if the name is taken.
  virtual bool swap_view_record(const TableName& name, const std::optional<std::string>& expected,
                                const std::string& next) = 0;
};

}  // namespace lakelet
