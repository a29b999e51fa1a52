#include "format/delta/files/file_set.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <mutex>

namespace lakelet::delta {
namespace {

// What one action of an overlay still does.
enum class Effect : uint8_t {
  kNone,    // a later action overrules it
  kAdd,     // it is live, and hides every older file of its path
  kErase,   // an add that was removed, which still hides every older file of its path
  kRemove,  // it hides the older file of its path that has the same deletion vector
};

// A file's path in the form that is compared.
class PathKey {
 public:
  PathKey(const TableFolder& folder, std::string_view logged_path)
      : text_(folder.path_key(logged_path, buffer_)), hash_(std::hash<std::string_view>()(text_)) {}
  PathKey(const PathKey&) = delete;
  PathKey& operator=(const PathKey&) = delete;

  size_t hash() const { return hash_; }
  bool operator==(const PathKey& other) const { return text_ == other.text_; }

 private:
  std::string buffer_;
  std::string_view text_;
  size_t hash_;
};

}  // namespace

class FileSet::Base {
 public:
  explicit Base(std::unique_ptr<BaseSource> source) : source_(std::move(source)) {}
  explicit Base(FileBlockPtr block) : block_(std::move(block)), is_loaded_(true) {}

  bool is_loaded() const { return is_loaded_; }

  bool has_failed() {
    if (has_failed_ || is_loaded_ || !has_read_part_) return has_failed_;
    const std::scoped_lock lock(mutex_);
    return !is_loaded_ && source_->has_vanished();
  }

  std::optional<BaseSource::Part> part(const PartitionTest& wants) {
    if (is_loaded_) return std::nullopt;
    const std::scoped_lock lock(mutex_);
    std::optional<BaseSource::Part> part = is_loaded_ ? std::nullopt : source_->read_part(wants);
    if (part) has_read_part_ = true;
    return part;
  }

  const FileBlockPtr& block() {
    if (is_loaded_) return block_;
    const std::scoped_lock lock(mutex_);
    if (is_loaded_) return block_;
    try {
      block_ = std::make_shared<FileBlock>(source_->read_all());
    } catch (...) {
      has_failed_ = true;
      throw;
    }
    source_.reset();
    is_loaded_ = true;
    return block_;
  }

 private:
  std::unique_ptr<BaseSource> source_;  // until it is loaded
  std::mutex mutex_;
  FileBlockPtr block_;
  std::atomic<bool> is_loaded_ = false;
  std::atomic<bool> has_read_part_ = false;
  std::atomic<bool> has_failed_ = false;
};

class FileSet::Overlay {
 public:
  enum class Verdict : uint8_t { kUntouched, kRemoved, kReplaced };

  // `effects` holds what each action would do if it were alone.
  Overlay(const TableFolder& folder, FileBlock actions, std::vector<Effect> effects)
      : block_(std::make_shared<FileBlock>(std::move(actions))),
        effects_(std::move(effects)),
        slots_(std::bit_ceil(2 * effects_.size() + 1)) {
    for (size_t row = effects_.size(); row-- > 0;) {
      Effect& effect = effects_[row];
      if (effect == Effect::kNone) continue;
      const FileAction action = (*block_)[row];
      const PathKey key(folder, action.path);
      const Verdict verdict = judge(folder, key, action);
      if (verdict == Verdict::kRemoved && effect == Effect::kAdd) effect = Effect::kErase;
      if (verdict == Verdict::kReplaced) {
        effect = Effect::kNone;
      } else {
        index(key, row);
      }
    }
  }

  static std::shared_ptr<const Overlay> merge(const TableFolder& folder, const Overlay& older, const Overlay& newer) {
    FileBlock actions;
    std::vector<Effect> effects;
    for (const Overlay* overlay : {&older, &newer}) {
      for (size_t row = 0; row < overlay->size(); ++row) {
        if (overlay->effects_[row] == Effect::kNone) continue;
        actions.append((*overlay->block_)[row]);
        effects.push_back(overlay->effects_[row]);
      }
    }
    return std::make_shared<Overlay>(folder, std::move(actions), std::move(effects));
  }

  const FileBlockPtr& block() const { return block_; }
  size_t size() const { return effects_.size(); }
  bool adds(size_t row) const { return effects_[row] == Effect::kAdd; }

  // What the indexed actions do to `older`, whose path has `key`.
  Verdict judge(const TableFolder& folder, const PathKey& key, const FileAction& older) const {
    Verdict verdict = Verdict::kUntouched;
    for (size_t at = wrap(key.hash()); slots_[at].row != kFree; at = wrap(at + 1)) {
      if (slots_[at].fingerprint != fingerprint_of(key)) continue;
      const FileAction newer = (*block_)[slots_[at].row];
      if (PathKey(folder, newer.path) != key) continue;
      if (effects_[slots_[at].row] != Effect::kRemove) return Verdict::kReplaced;
      if (newer.extras.vector == older.extras.vector) verdict = Verdict::kRemoved;
    }
    return verdict;
  }

 private:
  static constexpr uint32_t kFree = UINT32_MAX;

  struct Slot {
    uint32_t fingerprint = 0;
    uint32_t row = kFree;
  };

  static uint32_t fingerprint_of(const PathKey& key) { return static_cast<uint32_t>(key.hash() >> 32); }
  size_t wrap(size_t position) const { return position & (slots_.size() - 1); }

  void index(const PathKey& key, size_t row) {
    size_t at = wrap(key.hash());
    while (slots_[at].row != kFree) at = wrap(at + 1);
    slots_[at] = {fingerprint_of(key), static_cast<uint32_t>(row)};
  }

  FileBlockPtr block_;
  std::vector<Effect> effects_;
  std::vector<Slot> slots_;
};

FileSet::FileSet(TableFolderPtr folder, std::unique_ptr<BaseSource> base)
    : folder_(std::move(folder)),
      base_(base ? std::make_shared<Base>(std::move(base)) : std::make_shared<Base>(std::make_shared<FileBlock>())) {}

FileSet FileSet::apply(FileBlock actions) const {
  FileSet next = *this;
  if (actions.size() == 0) return next;
  std::vector<Effect> effects(actions.size(), Effect::kNone);
  for (size_t row = 0; row < actions.size(); ++row) {
    const FileActionKind kind = actions[row].kind;
    if (kind == FileActionKind::kChangeData) continue;
    effects[row] = kind == FileActionKind::kAdd ? Effect::kAdd : Effect::kRemove;
    next.growth_ += kind == FileActionKind::kAdd ? 1 : -1;
  }
  next.fold_into_base();
  next.overlays_.push_back(std::make_shared<Overlay>(*folder_, std::move(actions), std::move(effects)));
  next.merge_overlays();
  return next;
}

void FileSet::merge_overlays() {
  while (overlays_.size() > 1 && 2 * overlays_.back()->size() > overlays_[overlays_.size() - 2]->size()) {
    const auto newer = std::move(overlays_.back());
    overlays_.pop_back();
    overlays_.back() = Overlay::merge(*folder_, *overlays_.back(), *newer);
  }
}

// Frees the rows that are no longer live, once the overlays have grown enough to pay for the copy.
void FileSet::fold_into_base() {
  if (!base_->is_loaded() || overlays_.empty() || overlays_.front()->size() <= base_->block()->size()) return;
  FileBlock live;
  for_each([&](const FileAction& file) { live.append(file); });
  base_ = std::make_shared<Base>(std::make_shared<FileBlock>(std::move(live)));
  overlays_.clear();
}

std::optional<FileSet::Narrowed> FileSet::narrowed(const PartitionTest& wants) const {
  const std::optional<BaseSource::Part> part = base_->part(wants);
  if (!part) return std::nullopt;
  Narrowed result{*this, part->files_of_whole + growth_};
  result.files.base_ = std::make_shared<Base>(part->block);
  return result;
}

std::vector<FileBlockPtr> FileSet::blocks() const {
  std::vector<FileBlockPtr> blocks{base_->block()};
  for (const auto& overlay : overlays_) blocks.push_back(overlay->block());
  return blocks;
}

bool FileSet::is_live(size_t block, size_t row) const {
  if (block > 0 && !overlays_[block - 1]->adds(row)) return false;
  if (block == overlays_.size()) return true;
  const FileAction file = (block == 0 ? *base_->block() : *overlays_[block - 1]->block())[row];
  const PathKey key(*folder_, file.path);
  return std::ranges::all_of(std::span(overlays_).subspan(block), [&](const auto& overlay) {
    return overlay->judge(*folder_, key, file) == Overlay::Verdict::kUntouched;
  });
}

void FileSet::for_each(const std::function<void(const FileAction&)>& visit) const {
  const std::vector<FileBlockPtr> all = blocks();
  for (size_t block = 0; block < all.size(); ++block) {
    for (size_t row = 0; row < all[block]->size(); ++row) {
      if (is_live(block, row)) visit((*all[block])[row]);
    }
  }
}

size_t FileSet::size() const {
  size_t count = 0;
  for_each([&](const FileAction&) { ++count; });
  return count;
}

bool FileSet::has_failed() const { return base_->has_failed(); }

}  // namespace lakelet::delta
