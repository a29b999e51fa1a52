#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/environment.h"

// A file system in memory that knows what has been synced.
namespace lakelet::simulation {

struct Node;
using NodePtr = std::shared_ptr<Node>;

struct Node {
  // One atomic change of a folder's names. nullptr takes a name away.
  using Renaming = std::vector<std::pair<std::string, NodePtr>>;
  using Entries = std::map<std::string, NodePtr, std::less<>>;

  bool is_folder = false;
  uint64_t number = 0;
  Timestamp modified{};
  int lock_holder = 0;  // a descriptor

  std::string bytes{};  // only ever appended to
  size_t synced_bytes = 0;

  Node* parent = nullptr;  // of a folder, until it is removed
  Entries entries{};
  Entries synced_entries{};
  std::vector<Renaming> unsynced{};

  void change_names(Renaming renaming);
  // A file's bytes, and not its name. A folder's names, and as on a file system with a journal, the path to it.
  void sync();
};

NodePtr make_node(bool is_folder);
// nullptr if there is none.
NodePtr find_node(std::string_view path);

// As the kernel does by itself after a while.
void write_everything_back();
// Each file keeps some first part of its unsynced bytes, perhaps with zeros for the rest, and each folder some first
// of its unsynced changes.
void drop_unsynced_data();

}  // namespace lakelet::simulation
