#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "format/property_values.h"
#include "model/error.h"

// What the formats' TableLog::adapt() have in common.
namespace lakelet {

struct PropertySyntax {
  bool (*accepts)(std::string_view);
  std::string_view description;
};

inline constexpr PropertySyntax kFlagSyntax{[](std::string_view text) { return parse_flag(text).has_value(); },
                                            "true or false"};

// Metadata on its way through the steps of adapt(). Each format adds what it stores beside it.
class MetadataDraft {
 public:
  // Throws an error that names the table.
  using Refusal = std::function<void(ErrorKind kind, std::string_view cause)>;

  MetadataDraft(const TableMetadata* stored, TableMetadata wanted, bool replaces_rows, Refusal refusal);

  // Whether the property was set, changed or unset.
  bool changes(const std::string& key) const;
  // Whether it was set or changed.
  bool sets(const std::string& key) const { return table.properties.contains(key) && changes(key); }

  // These refuse. `name` is the field's, as the message gives it.
  void check_value(const std::string& key, const std::string& value, const PropertySyntax& syntax) const;
  void check_not_empty(const std::vector<Field>& fields) const;
  void check_identity(const Field& field, const std::string& name) const;
  void check_variant(const Field& field) const;
  // Of a new field, in a format whose existing rows can hold only NULL in it.
  void check_nulls_suit(const Field& field, const std::string& name, std::string_view format) const;

  // Replaces the id under which the field was wanted.
  void give_id(Field& field, FieldId id);
  bool has_final_id(FieldId wanted) const { return final_ids_.contains(wanted); }
  // These refuse with `cause_if_gone` an id that no field had.
  FieldId final_id(FieldId wanted) const;
  // Of the primary key, the ordering field and the clustering.
  void use_final_ids_for_keys();

  const TableMetadata* current;   // nullptr for a new table
  const TableMetadata* original;  // `current`, unless `table` was defined afresh and is no edit of it
  bool keeps_rows;
  TableMetadata table;
  std::string_view cause_if_gone = "a key, ordering or clustering column is gone. Keep it in the table.";

 private:
  Refusal refuse_;
  std::map<FieldId, FieldId> final_ids_;
};

// Gives the parts of a list or a map their names, and a map's key its NOT NULL.
void name_parts(Type& type);

// Identity values that were handed out since must not be handed out again. Columns match by `name`.
void keep_high_water_marks(const Schema& current, Schema& restored, std::string Field::* name);

}  // namespace lakelet
