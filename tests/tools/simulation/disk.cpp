#include "simulation/disk.h"

#include <algorithm>

#include "simulation/scheduler.h"

namespace lakelet::simulation {
namespace {

const NodePtr& root() {
  static const NodePtr kRoot = make_node(true);
  return kRoot;
}

void rename_in(const Node::Renaming& renaming, Node::Entries& entries) {
  for (const auto& [name, node] : renaming) {
    entries.erase(name);
    if (node) entries.emplace(name, node);
  }
}

void sync_first(Node& folder, int64_t changes) {
  for (int64_t i = 0; i < changes; ++i) rename_in(folder.unsynced[i], folder.synced_entries);
  folder.unsynced.erase(folder.unsynced.begin(), folder.unsynced.begin() + changes);
}

// Nothing at all is the likeliest, and the hardest to survive.
int64_t surviving(int64_t count) { return count == 0 || chance(0.5) ? 0 : below(count + 1); }

void drop_unsynced(Node& node) {
  const size_t size = node.bytes.size();
  node.bytes.resize(node.synced_bytes + surviving(static_cast<int64_t>(size - node.synced_bytes)));
  if (node.bytes.size() < size && chance(0.3)) node.bytes.resize(size);
  node.synced_bytes = node.bytes.size();
  sync_first(node, surviving(std::ssize(node.unsynced)));
  node.unsynced.clear();
  node.entries = node.synced_entries;
  for (const auto& [name, child] : node.entries) {
    child->parent = &node;
    drop_unsynced(*child);
  }
}

void write_back(Node& node) {
  node.sync();
  for (const auto& [name, child] : node.entries) write_back(*child);
}

}  // namespace

void Node::change_names(Renaming renaming) {
  rename_in(renaming, entries);
  unsynced.push_back(std::move(renaming));
  modified = now();
}

void Node::sync() {
  synced_bytes = bytes.size();
  sync_first(*this, std::ssize(unsynced));
  for (const Node* folder = this; folder->is_folder && folder->parent != nullptr; folder = folder->parent) {
    std::vector<Renaming>& changes = folder->parent->unsynced;
    const auto creation =
        std::ranges::find_if(changes, [&](const Renaming& change) { return change.back().second.get() == folder; });
    if (creation != changes.end()) sync_first(*folder->parent, creation - changes.begin() + 1);
  }
}

NodePtr make_node(bool is_folder) {
  static uint64_t nodes = 0;
  return std::make_shared<Node>(Node{.is_folder = is_folder, .number = ++nodes, .modified = now()});
}

NodePtr find_node(std::string_view path) {
  const NodePtr* node = &root();
  while (path.size() > 1) {
    const std::string_view name = path.substr(1, path.find('/', 1) - 1);
    const auto entry = (*node)->entries.find(name);
    if (entry == (*node)->entries.end()) return nullptr;
    node = &entry->second;
    path.remove_prefix(name.size() + 1);
  }
  return *node;
}

void write_everything_back() { write_back(*root()); }

void drop_unsynced_data() { drop_unsynced(*root()); }

}  // namespace lakelet::simulation
