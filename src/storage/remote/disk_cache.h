#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "model/environment.h"

namespace lakelet::remote {

// Ranges of remote objects, in a folder that any number of one user's processes share. It never says whether a version
// is current or may be read: ask the store first. After it is open, any fault is only a miss. Thread-safe.
class DiskCache {
 public:
  struct Key {
    std::string_view path;
    std::string_view version;
    int64_t offset;
  };

  // Throws kInvalid if the folder cannot be made, or if another user could reach what is in it.
  DiskCache(const std::string& folder, int64_t limit_bytes, std::shared_ptr<Environment> environment);

  // False unless exactly this range is there, undamaged. The buffer may be written either way.
  bool read(const Key& key, std::span<char> buffer) const;
  void write(const Key& key, std::string_view bytes);
  // Beside its ranges, a path may have one note of any length.
  std::optional<std::string> read_note(std::string_view path) const;
  void write_note(std::string_view path, std::string_view bytes);
  // Whether it has anything of any version.
  bool knows(std::string_view path) const;
  void erase(std::string_view path) const;

 private:
  class Ledger;

  bool read_file(int descriptor, const std::string& label, std::span<char> buffer) const;
  void write_file(std::string_view object, std::string label, std::string_view bytes);
  std::string folder_of(std::string_view path) const;
  void make_room(Ledger& ledger, int64_t bytes) const;
  int64_t sweep(int64_t room_bytes) const;
  void mark_used(int descriptor) const;

  std::string root_;
  int64_t limit_;
  std::shared_ptr<Environment> environment_;
  std::mutex mutex_;  // so that threads need not poll the ledger's lock
};

}  // namespace lakelet::remote
