#include "engine/arrow/adapted_types.h"

#include <cerrno>
#include <cmath>
#include <cstring>
#include <deque>
#include <duckdb/common/arrow/arrow_wrapper.hpp>
#include <span>

#include "model/error.h"

namespace lakelet::engine {
namespace {

enum class Change { kNone, kToMicroseconds, kToFloat, kToDecimal128 };

// What happens to one array, and to those below it: its children, then its dictionary.
struct Plan {
  Change change = Change::kNone;
  std::string format{};
  std::string column{};
  std::vector<Plan> parts{};

  bool changes_any() const {
    return change != Change::kNone || std::ranges::any_of(parts, [](const Plan& part) { return part.changes_any(); });
  }
};

Plan plan_of(const ArrowSchema& schema, const std::string& column, bool keeps_nanoseconds) {
  const std::string format = schema.format;
  if (format.starts_with("d:") && format.find(",-") != std::string::npos)
    fail(ErrorKind::kUnsupported, R"(Column "{}" is a decimal with a negative scale. Cast it to a scale of 0)", column);
  Plan plan{.format = format, .column = column};
  if (format == "ttn" || (format.starts_with("tsn:") && (format != "tsn:" || !keeps_nanoseconds))) {
    plan.change = Change::kToMicroseconds;
    plan.format[2] = 'u';
  } else if (format == "e") {
    plan.change = Change::kToFloat;
    plan.format = "f";
  } else if (format.starts_with("d:") && format.ends_with(",256") && std::ranges::count(format, ',') == 2) {
    plan.change = Change::kToDecimal128;  // DuckDB then refuses a precision that does not fit.
    plan.format = format.substr(0, format.rfind(','));
  }
  for (const ArrowSchema* child : std::span(schema.children, schema.n_children))
    plan.parts.push_back(plan_of(*child, column, keeps_nanoseconds));
  if (schema.dictionary != nullptr) plan.parts.push_back(plan_of(*schema.dictionary, column, keeps_nanoseconds));
  return plan;
}

float float_of(uint16_t half) {
  const int exponent = (half >> 10) & 0x1F;
  const auto fraction = static_cast<float>(half & 0x3FF);
  const float size = exponent == 0   ? std::ldexp(fraction, -24)
                     : exponent < 31 ? std::ldexp(fraction + 1024, exponent - 25)
                     : fraction == 0 ? INFINITY
                                     : NAN;
  return (half >> 15) != 0 ? -size : size;
}

// A schema or a batch whose changed nodes are copies. It owns the original, and the memory of the copies.
template <typename Node>
class Adapted {
 public:
  static void replace(Node& node, const Plan& plan) {
    auto adapted = std::make_unique<Adapted>(std::exchange(node, Node{}));
    node = *adapted->copy(&adapted->original_, plan);
    node.private_data = adapted.release();
    node.release = [](Node* self) {
      delete static_cast<Adapted*>(self->private_data);
      self->release = nullptr;
    };
  }

  explicit Adapted(Node original) : original_(original) {}
  Adapted(const Adapted&) = delete;
  Adapted& operator=(const Adapted&) = delete;
  ~Adapted() { original_.release(&original_); }

 private:
  Node* copy(Node* node, const Plan& plan) {
    if (!plan.changes_any()) return node;
    if (std::cmp_not_equal(node->n_children + (node->dictionary != nullptr ? 1 : 0), plan.parts.size()))
      fail(ErrorKind::kInvalid, "A batch of the Arrow stream has other columns than its schema");
    Node& own = nodes_.emplace_back(*node);
    std::vector<Node*>& children = children_.emplace_back();
    for (int64_t i = 0; i < node->n_children; ++i) children.push_back(copy(node->children[i], plan.parts[i]));
    own.children = children.data();
    if (node->dictionary != nullptr) own.dictionary = copy(node->dictionary, plan.parts.back());
    if (plan.change != Change::kNone) change(own, plan);
    return &own;
  }

  void change(ArrowSchema& schema, const Plan& plan) { schema.format = formats_.emplace_back(plan.format).c_str(); }

  void change(ArrowArray& array, const Plan& plan) {
    using Wide = std::array<uint64_t, 4>;
    if (plan.change == Change::kToFloat) return convert<uint16_t>(array, float_of);
    if (plan.change == Change::kToDecimal128)
      return convert<Wide>(array, [](const Wide& value) { return std::array{value[0], value[1]}; });
    convert<int64_t>(array, [&](int64_t nanoseconds) {
      if (nanoseconds % 1000 == 0) return nanoseconds / 1000;
      fail(ErrorKind::kInvalid,
           R"(Column "{}" has nanoseconds, which would be lost in microseconds. Round it first, in pandas with )"
           R"(.dt.floor("us"). Only a TIMESTAMP_NS column of an Iceberg 3 table can keep them)",
           plan.column);
    });
  }

  template <typename From, typename Function>
  void convert(ArrowArray& array, const Function& function) {
    using To = std::invoke_result_t<Function, From>;
    const auto* validity = array.null_count != 0 ? static_cast<const uint8_t*>(array.buffers[0]) : nullptr;
    const auto* from = static_cast<const char*>(array.buffers[1]);
    // What lies before the offset is never touched, and so takes no memory.
    const int64_t end = array.offset + array.length;
    char* to = values_.emplace_back(std::make_unique_for_overwrite<char[]>(end * sizeof(To))).get();
    for (int64_t row = array.offset; row < end; ++row) {
      From value{};
      if (validity == nullptr || ((validity[row / 8] >> (row % 8)) & 1) != 0)
        std::memcpy(&value, from + (row * sizeof(From)), sizeof(From));
      const To converted = function(value);
      std::memcpy(to + (row * sizeof(To)), &converted, sizeof(To));
    }
    array.buffers = buffers_.emplace_back(std::array<const void*, 2>{array.buffers[0], to}).data();
  }

  Node original_;
  std::deque<Node> nodes_;
  std::deque<std::vector<Node*>> children_;
  std::deque<std::string> formats_;
  std::deque<std::array<const void*, 2>> buffers_;
  std::vector<std::unique_ptr<char[]>> values_;
};

struct AdaptedStream {
  ArrowArrayStream inner;
  Plan plan;
  std::string last_error{};

  static AdaptedStream& of(ArrowArrayStream* stream) { return *static_cast<AdaptedStream*>(stream->private_data); }

  template <typename Node>
  int get(int (*get_inner)(ArrowArrayStream*, Node*), Node* node) noexcept {
    if (const int status = get_inner(&inner, node); status != 0 || node->release == nullptr) return status;
    try {
      Adapted<Node>::replace(*node, plan);
      return 0;
    } catch (const std::exception& error) {
      last_error = error.what();
      return EINVAL;
    }
  }
};

}  // namespace

void adapt_types(ArrowArrayStream& stream, const KeepsNanoseconds& keeps_nanoseconds) {
  duckdb::ArrowSchemaWrapper schema;
  // The caller asks again, and reports the failure.
  if (stream.get_schema(&stream, &schema.arrow_schema) != 0 || schema.arrow_schema.release == nullptr) return;
  Plan plan;
  for (const ArrowSchema* column : std::span(schema.arrow_schema.children, schema.arrow_schema.n_children)) {
    const std::string name = column->name != nullptr ? column->name : "";
    plan.parts.push_back(plan_of(*column, name, !keeps_nanoseconds || keeps_nanoseconds(name)));
  }
  if (!plan.changes_any()) return;

  stream.private_data = new AdaptedStream{.inner = stream, .plan = std::move(plan)};
  stream.get_schema = [](ArrowArrayStream* self, ArrowSchema* out) {
    return AdaptedStream::of(self).get(AdaptedStream::of(self).inner.get_schema, out);
  };
  stream.get_next = [](ArrowArrayStream* self, ArrowArray* out) {
    return AdaptedStream::of(self).get(AdaptedStream::of(self).inner.get_next, out);
  };
  stream.get_last_error = [](ArrowArrayStream* self) {
    AdaptedStream& own = AdaptedStream::of(self);
    return own.last_error.empty() ? own.inner.get_last_error(&own.inner) : own.last_error.c_str();
  };
  stream.release = [](ArrowArrayStream* self) {
    const std::unique_ptr<AdaptedStream> own(&AdaptedStream::of(self));
    own->inner.release(&own->inner);
    self->release = nullptr;
  };
}

}  // namespace lakelet::engine
