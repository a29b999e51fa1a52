#pragma once

#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "engine/load/input.h"

namespace lakelet::engine::load {

// What the user should know of a load, with what holds for many files said once. Thread-safe.
class Notes {
 public:
  void add(const std::string& text, const std::string& file = {});
  std::vector<std::string> lines() const;

 private:
  struct Note {
    std::string text;
    std::set<std::string> files;
  };

  mutable std::mutex mutex_;
  std::vector<Note> notes_;
  size_t left_out_ = 0;
};

struct PlannedColumn {
  Field field{};          // where an inferred type has kVoid, no value was seen, and the table gets text
  bool is_guess = false;  // from a sample, which a later value may prove wrong
};

// Files that follow each other and fill the same columns, so that one write takes them.
struct Group {
  std::vector<const Input*> inputs{};
  std::vector<size_t> columns{};
};

struct Plan {
  std::vector<Input> inputs{};
  std::vector<PlannedColumn> columns{};
  std::vector<Group> groups{};  // none if all the files are empty
  bool is_guess = false;        // a later row may bring another column or type
};

struct PlanRequest {
  const Schema* table = nullptr;  // nullptr for a new one
  std::vector<Field> listed{};    // the columns that a file without names fills, in order
  bool has_column_list = false;   // then it fills no others
  bool may_guess = false;
  bool upserts = false;
  bool is_one_group = false;
};

// Matches the files' columns with the table's, and gives new ones their types.
Plan plan_load(QueryRunner& runner, std::vector<Input> inputs, const Settings& settings, const PlanRequest& request,
               Notes& notes);

// With text in the place of each kVoid.
Type with_text_for_void(Type type);

}  // namespace lakelet::engine::load
