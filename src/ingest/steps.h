#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "ingest/source.h"

namespace lakelet::ingest {

// A source's shape, and what the pipeline makes of it.
struct Layout {
  Shape shape{};
  std::vector<size_t> kept{};      // the columns that are not excluded
  std::vector<std::string> key{};  // of --key, or else the source's, or else the table's

  std::vector<size_t> key_positions() const {
    std::vector<size_t> positions;
    for (const std::string& name : key) positions.push_back(*shape.schema.position_of(name));
    return positions;
  }
};

struct Rows {
  explicit Rows(std::shared_ptr<const Layout> of) : layout(std::move(of)), batch(layout->shape.schema) {}

  std::shared_ptr<const Layout> layout;
  ChangeBatch batch;
  // Under --scd2, for each row: when it changed, and the number of its source transaction.
  std::vector<int64_t> times{};
  std::vector<int64_t> transactions{};
};

// One thing to do to a table: to give it a layout and apply some rows, or without `rows` to empty it.
struct Step {
  std::shared_ptr<const Rows> rows{};
  size_t begin = 0;
  size_t end = 0;
  int64_t time = 0;  // of the emptying
};

using Steps = std::vector<Step>;

}  // namespace lakelet::ingest
