#include "batches.h"

#include <utility>

namespace lakelet::python {
namespace {

template <typename Node>
std::shared_ptr<Node> make_released() {
  return std::shared_ptr<Node>(new Node{}, [](Node* node) {
    if (node->release != nullptr) node->release(node);
    delete node;
  });
}

// A consumer may move any child out and release it later, so each holds the original.
template <typename Node>
void share_node(const std::shared_ptr<const Node>& original, const Node& node, Node* view) {
  struct Parts {
    std::shared_ptr<const Node> original;
    std::vector<Node> nodes;  // the children, then the dictionary
    std::vector<Node*> children{};
  };
  auto* parts = new Parts{.original = original, .nodes = std::vector<Node>(node.n_children + 1)};
  for (int64_t index = 0; index < node.n_children; ++index) {
    parts->children.push_back(&parts->nodes[index]);
    share_node(original, *node.children[index], parts->children.back());
  }
  *view = node;
  view->children = parts->children.data();
  if (node.dictionary != nullptr) {
    view->dictionary = &parts->nodes.back();
    share_node(original, *node.dictionary, view->dictionary);
  }
  view->private_data = parts;
  view->release = [](Node* self) {
    const std::unique_ptr<Parts> own(static_cast<Parts*>(self->private_data));
    for (Node& part : own->nodes) {
      if (part.release != nullptr) part.release(&part);
    }
    self->release = nullptr;
  };
}

[[noreturn]] void refuse_second_reading() {
  throw Error(
      ErrorKind::kInvalid,
      "These rows were streamed already, and are gone. Run the query again, or keep them with to_arrow() first");
}

}  // namespace

Batches::Batches(SessionHandle session, Result result)
    : session_(std::move(session)), columns_(result.columns()), result_(owned(std::move(result))) {
  const auto schema = make_released<ArrowSchema>();
  result_->export_schema(schema.get());
  schema_ = schema;
}

Batches::Batch Batches::at(size_t index) { return find(index, true); }

Batches::Batch Batches::peek(size_t index) { return find(index, false); }

Batches::Batch Batches::find(size_t index, bool passes) {
  session_.get();
  const WithoutGil released;
  std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || (index >= batches_.size() && result_)) {
    if (lock) lock.unlock();
    session_.run([&](Session& /*session*/) {
      const std::scoped_lock loading(mutex_);
      while (index >= batches_.size() && result_) read_next();
    });
    lock.lock();
  }
  if (is_closed_) throw Error(ErrorKind::kInvalid, "The result is closed");
  Batch batch = index < batches_.size() ? batches_[index] : nullptr;
  if (index < batches_.size() && !batch) refuse_second_reading();
  for (; passes && !holds_all_ && passed_ < std::min(index, batches_.size()); ++passed_) batches_[passed_].reset();
  return batch;
}

int64_t Batches::load_all() {
  int64_t rows = 0;
  session_.run([&](Session& /*session*/) {
    const std::scoped_lock lock(mutex_);
    if (is_closed_) throw Error(ErrorKind::kInvalid, "The result is closed");
    if (passed_ > 1) refuse_second_reading();
    holds_all_ = true;
    while (result_) read_next();
    for (const Batch& batch : batches_) rows += batch->length;
  });
  return rows;
}

void Batches::read_next() {
  const auto batch = make_released<ArrowArray>();
  if (result_->next(batch.get())) {
    batches_.push_back(batch);
  } else {
    result_.reset();
  }
}

void Batches::keep() {
  session_.run([&](Session& /*session*/) {
    const std::scoped_lock lock(mutex_);
    if (result_) result_->keep();
  });
}

void Batches::close() {
  session_.run([&](Session& /*session*/) {
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
    result_.reset();
    batches_.clear();
  });
}

void share(const std::shared_ptr<const ArrowSchema>& schema, ArrowSchema* view) { share_node(schema, *schema, view); }

void share(const std::shared_ptr<const ArrowArray>& array, ArrowArray* view) { share_node(array, *array, view); }

}  // namespace lakelet::python
