#include "codec/text/profile.h"

#include <algorithm>

#include "codec/text/numbers.h"
#include "model/decimal.h"
#include "model/text.h"

namespace lakelet::text {
namespace {

// An object with more names than this is a map. A row may have more.
constexpr size_t kMostStructFields = 200;
constexpr size_t kMostNames = 10'000;

bool is_boolean(std::string_view text) { return parse_truth(text, false).has_value(); }

Profile& only(std::vector<Profile>& profiles) { return profiles.empty() ? profiles.emplace_back() : profiles[0]; }

}  // namespace

Profile::Votes& Profile::Votes::operator+=(const Votes& other) {
  first += other.first;
  second += other.second;
  torn += other.torn;
  return *this;
}

Profile& Profile::member(std::string_view name) {
  std::string key = to_lower(name);
  if (const auto known = places_.find(key); known != places_.end()) return members_[known->second];
  if (names_.size() == kMostNames) return only(further_members_);
  places_.emplace(std::move(key), names_.size());
  names_.emplace_back(name);
  return members_.emplace_back();
}

void Profile::add(const Cell& cell, const Settings& settings, const std::function<int64_t()>& line) {
  if (cell.kind == CellKind::kNull) return;
  if (cell.is_nested()) {
    ++values_;
    const bool is_object = cell.kind == CellKind::kObject;
    ++(is_object ? objects_ : arrays_);
    size_t place = 0;
    for (const Cell* part = cell.first(); part != cell.after(); part = part->after(), ++place) {
      const bool is_in_order = is_object && place < names_.size() && names_[place] == part->name;
      (is_in_order ? members_[place] : is_object ? member(part->name) : only(element_)).add(*part, settings, line);
    }
    return;
  }
  if (cell.kind == CellKind::kText && cell.text.empty()) return;
  ++values_;
  const bool is_string = cell.kind == CellKind::kString;
  if (!is_string && is_boolean(trimmed(cell.text))) {
    ++booleans_;
  } else if (cell.kind != CellKind::kNumber && settings.parse_formatted && add_moment(cell.text, settings)) {
    ++moments_;
    // Some ids of a column of numbers happen to fit a format such as %Y%m%d.
    numbers_ += !is_string && add_number(cell, settings.decimal_mark) ? 1 : 0;
  } else if (add_number(cell, settings.decimal_mark) && !is_string) {
    ++numbers_;
  } else if (add_moment(cell.text, settings)) {
    ++moments_;
  } else if (others_++ == 0) {
    first_other_ = {.value = std::string(cell.text.substr(0, 100)), .line = line()};
  }
}

bool Profile::add_number(const Cell& cell, char given_mark) {
  const bool has_style = cell.kind != CellKind::kNumber;
  const bool has_marks = has_style && given_mark == '\0' && cell.text.find_first_of(".,") != std::string_view::npos;
  std::array<bool, 2> fits{};
  Number number;
  for (size_t i = 0; i < fits.size(); ++i) {
    const char mark = !has_style ? '.' : given_mark != '\0' ? given_mark : ".,"[i];
    fits[i] = i == 0 || has_marks ? parse_number(cell.text, mark, number) : fits[0];
    if (!fits[i]) continue;
    NumberRange& range = by_mark_[i];
    ++range.count;
    range.is_whole &= number.is_whole;
    range.has_code |= number.is_code;
    range.has_sure_number |= number.is_finite() && !number.is_doubtful;
    range.fits_decimal &= number.is_finite() && !number.has_lost_digits;
    range.fits_double = range.fits_double && to_double(number);
    range.fits_bigint &= number.exponent == 0 && number.digits - (number.is_negative ? 1 : 0) <= INT64_MAX;
    range.whole_digits = std::max(range.whole_digits, number.whole_digits());
    range.scale = std::max(range.scale, number.scale());
  }
  if (has_marks && (fits[0] || fits[1])) ++(!fits[1] ? marks_.first : !fits[0] ? marks_.second : marks_.torn);
  return fits[0] || fits[1];
}

bool Profile::add_moment(std::string_view text, const Settings& settings) {
  std::optional<Moment> formatted = settings.parse_formatted ? settings.parse_formatted(text) : std::nullopt;
  Moment moment = formatted.value_or(Moment{});
  const bool is_day_first = formatted || parse_moment(text, DateOrder::kDayFirst, moment);
  if (moment.depends_on_order) {
    Moment other;
    const bool is_month_first = parse_moment(text, DateOrder::kMonthFirst, other);
    if (!is_day_first && !is_month_first) return false;
    if (is_day_first != is_month_first) ++(is_day_first ? orders_.first : orders_.second);
    if (is_day_first && is_month_first && moment.days != other.days) ++orders_.torn;
    if (!is_day_first) moment = other;
  } else if (!is_day_first) {
    return false;
  }
  has_time_ |= moment.has_time;
  has_nanos_ |= moment.nanos % 1000 != 0;
  zoned_ += moment.offset_seconds ? 1 : 0;
  return true;
}

void Profile::merge(const Profile& later) {
  if (others_ == 0) first_other_ = later.first_other_;
  values_ += later.values_;
  booleans_ += later.booleans_;
  numbers_ += later.numbers_;
  moments_ += later.moments_;
  objects_ += later.objects_;
  arrays_ += later.arrays_;
  others_ += later.others_;
  for (size_t i = 0; i < by_mark_.size(); ++i) {
    NumberRange& range = by_mark_[i];
    const NumberRange& other = later.by_mark_[i];
    range = {.count = range.count + other.count,
             .whole_digits = std::max(range.whole_digits, other.whole_digits),
             .scale = std::max(range.scale, other.scale),
             .is_whole = range.is_whole && other.is_whole,
             .fits_bigint = range.fits_bigint && other.fits_bigint,
             .fits_decimal = range.fits_decimal && other.fits_decimal,
             .fits_double = range.fits_double && other.fits_double,
             .has_code = range.has_code || other.has_code,
             .has_sure_number = range.has_sure_number || other.has_sure_number};
  }
  marks_ += later.marks_;
  orders_ += later.orders_;
  zoned_ += later.zoned_;
  has_time_ |= later.has_time_;
  has_nanos_ |= later.has_nanos_;
  for (size_t i = 0; i < later.names_.size(); ++i) member(later.names_[i]).merge(later.members_[i]);
  for (const Profile& element : later.element_) only(element_).merge(element);
  for (const Profile& further : later.further_members_) only(further_members_).merge(further);
}

Profile Profile::read_with(char mark) const {
  Profile result = *this;
  const NumberRange& range = by_mark_[mark == ',' ? 1 : 0];
  if (mark != '\0' && range.count == numbers_) result.by_mark_ = {range, range};
  return result;
}

// It holds the numbers in whichever way they may be read.
Type Profile::number_type() const {
  NumberRange all;
  const bool is_mixed = marks_.first > 0 && marks_.second > 0;
  for (const NumberRange& range : by_mark_) {
    if (range.count < numbers_ && !is_mixed) continue;
    if (range.has_code) return {TypeKind::kString};
    all.has_sure_number |= range.has_sure_number;
    all.is_whole &= range.is_whole;
    all.fits_bigint &= range.fits_bigint;
    all.fits_decimal &= range.fits_decimal;
    all.fits_double &= range.fits_double;
    all.whole_digits = std::max(all.whole_digits, range.whole_digits);
    all.scale = std::max(all.scale, range.scale);
  }
  if (!all.has_sure_number) return {TypeKind::kString};
  if (all.is_whole && all.fits_bigint) return {TypeKind::kInt64};
  if (!all.is_whole && all.fits_double) return {TypeKind::kDouble};
  if (!all.fits_decimal || all.whole_digits + all.scale > kMaxDecimalDigits) return {TypeKind::kString};
  return {.kind = TypeKind::kDecimal, .precision = kMaxDecimalDigits, .scale = all.scale};
}

Type Profile::object_type() const {
  if (names_.empty()) return {TypeKind::kString};
  Type type{.kind = TypeKind::kStruct};
  if (names_.size() <= kMostStructFields && !places_.contains("")) {
    for (size_t i = 0; i < names_.size(); ++i) type.children.push_back({.name = names_[i], .type = members_[i].type()});
    return type;
  }
  Profile value = further_members_.empty() ? Profile{} : further_members_[0];
  for (const Profile& member : members_) value.merge(member);
  return {.kind = TypeKind::kMap,
          .children = {{.name = "key", .type = {TypeKind::kString}, .nullable = false},
                       {.name = "value", .type = value.type()}}};
}

Type Profile::type() const {
  if (values_ == 0) return {TypeKind::kVoid};
  if (booleans_ == values_) return {TypeKind::kBoolean};
  if (numbers_ == values_ && moments_ < values_) return number_type();
  if (objects_ == values_) return object_type();
  if (arrays_ == values_) {
    return {.kind = TypeKind::kList,
            .children = {{.name = "element", .type = element_.empty() ? Type{} : element_[0].type()}}};
  }
  // Not every format has nanoseconds, and no type has times both with a zone and without.
  if (moments_ < values_ || has_nanos_ || (zoned_ > 0 && zoned_ < values_)) return {TypeKind::kString};
  return {zoned_ > 0 ? TypeKind::kTimestampTz : has_time_ ? TypeKind::kTimestamp : TypeKind::kDate};
}

const Example* Profile::spoiler() const {
  const int64_t typed = std::max({numbers_, moments_, booleans_});
  return others_ > 0 && typed >= (looks_like_null(first_other_.value) ? 1 : others_) ? &first_other_ : nullptr;
}

Profile::Votes Profile::mark_votes() const {
  const bool has_numbers = std::ranges::any_of(
      by_mark_, [&](const NumberRange& range) { return range.has_sure_number && 2 * range.count >= values_; });
  Votes votes = has_numbers ? marks_ : Votes{};
  for (const Profile& member : members_) votes += member.mark_votes();
  for (const Profile& element : element_) votes += element.mark_votes();
  return votes;
}

Profile::Votes Profile::order_votes() const {
  Votes votes = 2 * moments_ >= values_ ? orders_ : Votes{};
  for (const Profile& member : members_) votes += member.order_votes();
  for (const Profile& element : element_) votes += element.order_votes();
  return votes;
}

std::optional<bool> parse_truth(std::string_view word, bool takes_any_spelling) {
  constexpr std::array kWords{"true", "false", "t", "f", "yes", "no", "y", "n", "1", "0"};
  for (size_t i = 0; i < (takes_any_spelling ? kWords.size() : 2); ++i) {
    if (equals_ignoring_case(word, kWords[i])) return i % 2 == 0;
  }
  return std::nullopt;
}

bool looks_like_null(std::string_view text) {
  constexpr std::array kWords{"na", "n/a", "#n/a", "null", "none", "nil", "-", "--", "?", "\\n", "unknown"};
  return std::ranges::any_of(kWords, [&](const char* word) { return equals_ignoring_case(text, word); });
}

bool looks_typed(std::string_view text) {
  Number number;
  Moment moment;
  return ((parse_number(text, '.', number) || parse_number(text, ',', number)) && number.is_finite()) ||
         is_boolean(text) || parse_moment(text, DateOrder::kDayFirst, moment) ||
         parse_moment(text, DateOrder::kMonthFirst, moment) || parse_time_of_day(text);
}

}  // namespace lakelet::text
