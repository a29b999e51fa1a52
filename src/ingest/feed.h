#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "ingest/source.h"
#include "ingest/table_shape.h"
#include "ingest/target_table.h"

namespace lakelet::ingest {

class Attempt;

// What one table is to get.
struct Delivery {
  Steps steps{};
  int64_t rows = 0;
  std::optional<int64_t> oldest{};  // when the first of them changed at the source
  std::optional<int64_t> period{};  // the latest of theirs

  void append(Delivery&& later);
};

// Gathers one table's changes on the source's thread. Those up to the last boundary are settled, and the rest open.
class Feed final : public TableFeed {
 public:
  Feed(Attempt& attempt, const Lake& lake, const std::string& name, std::string source_table,
       const std::string& identity, const PipelineOptions& options, bool starts_anew);

  const Position& position() const override { return position_; }
  const Schema* stored_schema() const override { return stored_ ? &stored_->schema : nullptr; }
  const std::string& stored_memo() const override { return (stored_ ? *stored_ : grown_).memo; }
  const std::vector<std::string>& stored_key() const override { return (stored_ ? *stored_ : grown_).key; }
  const std::string& name() const override { return target_.name(); }
  void declare(const Shape& shape) override;
  ChangeBatch& batch() override;
  void end_row(RowKind kind, size_t bytes) override;
  void truncate() override;
  void begin_copy() override;
  void end_copy(const Position& position) override;
  void load(const Load& load, const Position& position) override;
  int64_t unfinished_load() const override { return unfinished_load_; }
  std::optional<int64_t> period() const override { return period_; }
  std::optional<int64_t> period_of(const Scalar& value, const Type& type) const override;

  // For the worker's thread, or while that is idle.
  TargetTable& target() { return target_; }
  const PipelineOptions& options() const { return options_; }
  const std::string& source_table() const { return source_table_; }
  // For messages.
  std::string label() const;
  // Runs `body`, and names the table in its errors.
  void naming_table(const std::function<void()>& body) const;

  // Whether the open changes belong to a later period than those before them.
  bool opens_period();
  void settle();
  bool has_settled() const { return is_settled_; }
  // The feed no longer touches what these give.
  Delivery take_settled();
  Delivery take_open();

 private:
  void open();
  void gather();
  void retire_batch();

  Attempt& attempt_;
  const PipelineOptions& options_;
  std::string source_table_;
  TargetTable target_;
  Position position_;
  int64_t unfinished_load_;
  std::optional<int64_t> period_;
  std::optional<StoredShape> stored_;
  StoredShape grown_;  // by the shapes declared since
  bool may_replace_shape_;

  std::shared_ptr<const Layout> layout_;
  std::shared_ptr<Rows> rows_;
  size_t gathered_ = 0;  // so many of its rows are in steps
  Delivery settled_;
  Delivery open_;
  bool is_settled_ = false;
  bool is_open_ = false;  // also while those changes are written and not committed
};

}  // namespace lakelet::ingest
