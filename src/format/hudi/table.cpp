#include "format/hudi/table.h"

#include "format/hudi/timeline/relisting.h"
#include "storage/remote/overlapped.h"

namespace lakelet::hudi {

HudiSnapshotPtr Table::refresh() {
  const std::scoped_lock lock(mutex_);
  const TableStatePtr known = newest_ ? newest_->state() : nullptr;
  std::future<Timeline> relisted;
  if (known)
    relisted =
        overlapped(folder_.location, [&] { return relist_timeline(folder_, known->config(), known->timeline()); });
  std::optional<TableConfig> config = read_config(folder_);
  if (!config) return newest_ = nullptr;
  // New properties may have come with a commit that the early listing missed.
  const bool has_same_config = known && known->config().properties == config->properties;
  Timeline timeline = has_same_config ? relisted.get() : list_timeline(folder_, *config);
  if (has_same_config && known->timeline() == timeline) return newest_;
  const auto state = std::make_shared<TableState>(folder_, std::move(*config), std::move(timeline), known.get());
  const std::vector<const Instant*> commits = state->timeline().commits();
  return newest_ = std::make_shared<HudiSnapshot>(state, commits.empty() ? "" : commits.back()->time, newest_.get());
}

void Table::keep_copy_of(const CarriedState& carried) {
  if (carried.sequence == 0) return;
  std::string text = carried.to_json();
  const std::scoped_lock lock(mutex_);
  if (text == copied_state_) return;
  const std::string path = carried_state_path(folder_);
  if (folder_.store().get(path) != text) folder_.store().put(path, text);
  copied_state_ = std::move(text);
}

HudiSnapshotPtr Table::known() const {
  const std::scoped_lock lock(mutex_);
  return newest_;
}

}  // namespace lakelet::hudi
