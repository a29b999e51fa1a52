#include "ingest/feed.h"

#include <algorithm>

#include "ingest/attempt.h"
#include "model/error.h"

namespace lakelet::ingest {
namespace {

// What a value takes in a batch beyond its text.
constexpr size_t kSlotBytes = 12;

void add_step(Steps& steps, Step step) {
  if (step.rows && !steps.empty() && steps.back().rows == step.rows) {
    steps.back().end = step.end;
  } else {
    steps.push_back(std::move(step));
  }
}

}  // namespace

void Delivery::append(Delivery&& later) {
  for (Step& step : later.steps) add_step(steps, std::move(step));
  rows += later.rows;
  if (later.oldest) oldest = std::min(oldest.value_or(*later.oldest), *later.oldest);
  period = std::max(period, later.period);
}

Feed::Feed(Attempt& attempt, const Lake& lake, const std::string& name, std::string source_table,
           const std::string& identity, const PipelineOptions& options, bool starts_anew)
    : attempt_(attempt),
      options_(options),
      source_table_(std::move(source_table)),
      target_(lake, name, source_table_, identity, options, starts_anew),
      position_(target_.stored().source),
      unfinished_load_(target_.stored().unfinished_load),
      period_(target_.stored().period),
      may_replace_shape_(starts_anew && !options.source.keeps_history) {
  if (target_.metadata() != nullptr) naming_table([&] { stored_.emplace(*target_.metadata(), options); });
  if (stored_ && !may_replace_shape_) grown_ = *stored_;
}

std::string Feed::label() const {
  std::string text = name();
  std::erase(text, '"');
  return text;
}

void Feed::naming_table(const std::function<void()>& body) const {
  try {
    body();
  } catch (const Error& error) {
    fail(error.kind(), "Cannot ingest into {}: {}", label(), error.what());
  }
}

void Feed::declare(const Shape& shape) {
  if (layout_ && layout_->shape == shape) return;
  std::shared_ptr<const Layout> layout;
  naming_table([&] {
    layout = layout_of(shape, source_table_, stored_key(), options_);
    grow(grown_, *layout, source_table_, options_.source);
  });
  const bool is_news = layout_ || !stored_ || may_replace_shape_ || grown_.schema != stored_->schema ||
                       shape.memo != stored_->memo || !shape.has_every_column;
  retire_batch();
  layout_ = std::move(layout);
  batch();
  if (!is_news) return;
  add_step(open_.steps, {.rows = rows_});
  open();
}

ChangeBatch& Feed::batch() {
  if (!rows_) {
    if (!layout_) fail(ErrorKind::kInternal, "The source gave {} a row before its columns", name());
    rows_ = std::make_shared<Rows>(layout_);
  }
  return rows_->batch;
}

void Feed::end_row(RowKind kind, size_t bytes) {
  batch().end_row(kind);
  const std::optional<int64_t> time = attempt_.time();
  if (time && (!open_.oldest || *time < *open_.oldest)) open_.oldest = time;
  if (options_.source.keeps_history) {
    rows_->times.push_back(time ? *time : now_micros());
    rows_->transactions.push_back(attempt_.boundaries());
  }
  if (kind != RowKind::kMovedFrom) ++open_.rows;
  open();
  attempt_.count(bytes + (kSlotBytes * layout_->shape.schema.fields.size()), kind != RowKind::kMovedFrom);
}

void Feed::truncate() {
  retire_batch();
  open_.steps.push_back({.time = attempt_.time().value_or(now_micros())});
  open();
}

void Feed::open() {
  if (!std::exchange(is_open_, true)) attempt_.note_open(*this);
}

void Feed::begin_copy() {
  attempt_.flush();
  batch();
  add_step(open_.steps, {.rows = rows_, .begin = gathered_, .end = gathered_});
  open();
  attempt_.begin_copy(*this);
}

void Feed::end_copy(const Position& position) {
  attempt_.end_copy(*this, position);
  position_ = position;
}

void Feed::load(const Load& load, const Position& position) {
  attempt_.load(*this, load, position);
  unfinished_load_ = 0;
}

std::optional<int64_t> Feed::period_of(const Scalar& value, const Type& type) const {
  return options_.periods ? options_.periods->of(value, type) : std::nullopt;
}

void Feed::gather() {
  if (!rows_ || rows_->batch.rows() == gathered_) return;
  const size_t end = rows_->batch.rows();
  if (options_.periods) {
    const size_t column = *layout_->shape.schema.position_of(options_.periods->column());
    const Type& type = layout_->shape.schema.fields[column].type;
    const ColumnView times = rows_->batch.column(column).view();
    for (size_t row = gathered_; row < end; ++row)
      open_.period = std::max(open_.period, period_of(scalar_at(times, type, row), type));
  }
  add_step(open_.steps, {.rows = rows_, .begin = std::exchange(gathered_, end), .end = end});
}

void Feed::retire_batch() {
  gather();
  rows_ = nullptr;
  gathered_ = 0;
}

bool Feed::opens_period() {
  gather();
  return period_ && open_.period > period_;
}

void Feed::settle() {
  gather();
  period_ = std::max(period_, open_.period);
  settled_.append(std::exchange(open_, {}));
  is_open_ = false;
  is_settled_ = true;
}

Delivery Feed::take_settled() {
  retire_batch();
  is_settled_ = false;
  return std::exchange(settled_, {});
}

// The counts stay for the commit.
Delivery Feed::take_open() {
  retire_batch();
  return {.steps = std::exchange(open_.steps, {})};
}

}  // namespace lakelet::ingest
