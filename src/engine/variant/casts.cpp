#include "engine/variant/casts.h"

#include <duckdb/common/vector_operations/vector_operations.hpp>
#include <duckdb/function/cast/cast_function_set.hpp>

#include "codec/promotion.h"
#include "engine/errors.h"
#include "engine/types.h"
#include "engine/variant/stored_form.h"
#include "model/calendar.h"
#include "model/java_text.h"

namespace lakelet::engine {

// DuckDB keeps the first cast that is registered for a pair of types, and its JSON extension has taken those from
// nested types. Only a function in this private list comes before them; an explicit instantiation may name it.
duckdb::vector<duckdb::BindCastFunction>& cast_binders(duckdb::CastFunctionSet& casts);
template <auto kMember>
struct CastBinders {
  friend duckdb::vector<duckdb::BindCastFunction>& cast_binders(duckdb::CastFunctionSet& casts) {
    return casts.*kMember;
  }
};
template struct CastBinders<&duckdb::CastFunctionSet::bind_functions>;

namespace {

using duckdb::BindCastInput;
using duckdb::BoundCastInfo;
using duckdb::CastParameters;
using duckdb::idx_t;
using duckdb::LogicalType;
using duckdb::LogicalTypeId;
using duckdb::Vector;

template <void (*kConvert)(Vector&, idx_t, Vector&)>
bool cast_with(Vector& source, Vector& result, idx_t count, CastParameters& /*parameters*/) {
  if (count == 0) return true;
  const bool is_constant = source.GetVectorType() == duckdb::VectorType::CONSTANT_VECTOR;
  Vector values(source);  // It gets flattened, which the child of a constant struct must not be.
  called_by_duckdb([&] { kConvert(values, is_constant ? 1 : count, result); });
  if (is_constant) result.SetVectorType(duckdb::VectorType::CONSTANT_VECTOR);
  return true;
}

void decode_groups(Vector& groups, idx_t count, Vector& result) {
  Vector stored(stored_variant_type(), count);
  unshred_variants(groups, count, stored);
  decode_variants(stored, count, result);
}

void to_microseconds(Vector& nanoseconds, idx_t count, Vector& result) {
  duckdb::UnaryExecutor::Execute<int64_t, int64_t>(nanoseconds, result, count,
                                                   [](int64_t value) { return floor_div(value, kNanosPerMicro); });
}

void to_nanoseconds(Vector& microseconds, idx_t count, Vector& result) {
  duckdb::UnaryExecutor::Execute<int64_t, int64_t>(microseconds, result, count, [](int64_t value) {
    int64_t nanoseconds = 0;
    if (__builtin_mul_overflow(value, kNanosPerMicro, &nanoseconds)) {
      fail(ErrorKind::kInvalid, "A timestamp in nanoseconds must lie between the years 1677 and 2262, and {} does not",
           to_value(value, {TypeKind::kTimestamp}).ToString());
    }
    return nanoseconds;
  });
}

struct JsonCast final : duckdb::BoundCastData {
  explicit JsonCast(duckdb::ClientContext& client) : context(client) {}
  duckdb::unique_ptr<duckdb::BoundCastData> Copy() const override { return duckdb::make_uniq<JsonCast>(context); }

  duckdb::ClientContext& context;
};

bool cast_nested_to_json(Vector& source, Vector& result, idx_t count, CastParameters& parameters) {
  duckdb::ClientContext& context = parameters.cast_data->Cast<JsonCast>().context;
  Vector leaves(with_variants_as(LogicalType::JSON(), source.GetType()), std::max<idx_t>(count, 1));
  duckdb::VectorOperations::Cast(context, source, leaves, count);
  duckdb::VectorOperations::Cast(context, leaves, result, count);
  return true;
}

BoundCastInfo bind_query_cast(BindCastInput& input, const LogicalType& source, const LogicalType& target) {
  if (source.id() == LogicalTypeId::VARIANT)
    return target == stored_variant_type() ? cast_with<encode_variants> : nullptr;
  if (target.id() == LogicalTypeId::VARIANT)
    return source == stored_variant_type() ? cast_with<decode_variants> : nullptr;
  if (source == zoned_nanoseconds_type() && target == LogicalType::TIMESTAMP_TZ) return cast_with<to_microseconds>;
  if (source == LogicalType::TIMESTAMP_TZ && target == zoned_nanoseconds_type()) return cast_with<to_nanoseconds>;
  if (target.IsJSONType() && input.context && with_variants_as(target, source) != source)
    return {cast_nested_to_json, duckdb::make_uniq<JsonCast>(*input.context)};
  return nullptr;
}

BoundCastInfo bind_decoded_cast(BindCastInput& input, const LogicalType& source, const LogicalType& target) {
  if (source.id() != LogicalTypeId::STRUCT) return bind_query_cast(input, source, target);
  if (target.id() == LogicalTypeId::VARIANT) return cast_with<decode_groups>;
  return target == stored_variant_type() ? cast_with<unshred_variants> : nullptr;
}

template <typename Real>
void to_java_text(Vector& numbers, idx_t count, Vector& result) {
  duckdb::UnaryExecutor::Execute<Real, duckdb::string_t>(
      numbers, result, count, [&](Real value) { return duckdb::StringVector::AddString(result, java_text(value)); });
}

void widen_floats(Vector& floats, idx_t count, Vector& result) {
  duckdb::UnaryExecutor::Execute<float, double>(floats, result, count, widen_as_text);
}

BoundCastInfo bind_promotion(BindCastInput& /*input*/, const LogicalType& source, const LogicalType& target) {
  if (source == LogicalType::FLOAT && target == LogicalType::DOUBLE) return cast_with<widen_floats>;
  if (!source.IsFloating() || target != LogicalType::VARCHAR) return nullptr;
  return source == LogicalType::FLOAT ? cast_with<to_java_text<float>> : cast_with<to_java_text<double>>;
}

}  // namespace

void register_variant_casts(duckdb::DatabaseInstance& database) {
  cast_binders(duckdb::CastFunctionSet::Get(database)).emplace_back(bind_query_cast);
}

void cast_decoded(Vector& decoded, idx_t count, Vector& result, bool promotes_loosely) {
  duckdb::CastFunctionSet casts;
  cast_binders(casts).emplace_back(bind_decoded_cast);
  if (promotes_loosely) cast_binders(casts).emplace_back(bind_promotion);
  duckdb::GetCastFunctionInput input;
  decoded.Flatten(count);
  duckdb::VectorOperations::TryCast(casts, input, decoded, result, count, nullptr);
}

}  // namespace lakelet::engine
