#include "codec/text/moments.h"

#include <array>
#include <chrono>
#include <span>

#include "codec/text/cell.h"
#include "model/text.h"

namespace lakelet::text {
namespace {

constexpr int64_t kNanosPerSecond = 1'000'000'000;
constexpr std::array<std::string_view, 12> kMonths{"january",   "february", "march",    "april",
                                                   "may",       "june",     "july",     "august",
                                                   "september", "october",  "november", "december"};
constexpr std::array<std::string_view, 7> kWeekdays{"monday", "tuesday",  "wednesday", "thursday",
                                                    "friday", "saturday", "sunday"};

struct Digits {
  int value = 0;
  size_t count = 0;

  bool is_short() const { return count == 1 || count == 2; }
};

class Reader {
 public:
  explicit Reader(std::string_view text) : rest_(text) {}

  bool at_end() const { return rest_.empty(); }

  bool date(DateOrder order, Moment& moment) {
    if (name_among(kWeekdays) != 0) skip_any("., ");
    Digits year;
    Digits month{.value = name_among(kMonths), .count = 1};
    Digits day;
    if (month.value != 0) {
      skip_any(". -/");
      day = day_of_month();
      if (!skip_any(", -/")) return false;
      year = digits();
    } else if (!date_from_number(order, moment, year, month, day)) {
      return false;
    }
    if (!day.is_short() || !month.is_short() || (year.count != 4 && year.count != 2)) return false;
    moment.lacks_century = year.count == 2;
    const std::chrono::year_month_day civil{std::chrono::year(year.value + (moment.lacks_century ? 2000 : 0)),
                                            std::chrono::month(static_cast<unsigned>(month.value)),
                                            std::chrono::day(static_cast<unsigned>(day.value))};
    moment.days = std::chrono::sys_days(civil).time_since_epoch().count();
    return civil.ok();
  }

  bool time_mark() { return take('T') || skip_any(", "); }

  std::optional<int64_t> time() {
    Digits hour = digits();
    if (!hour.is_short() || !take(':')) return std::nullopt;
    const Digits minute = digits();
    const bool has_seconds = take(':');
    const Digits second = has_seconds ? digits() : Digits{.count = 2};
    int64_t nanos = 0;
    if (has_seconds && (take('.') || take(','))) {
      const Digits fraction = digits();
      if (fraction.count == 0) return std::nullopt;
      nanos = fraction.value;
      for (size_t i = fraction.count; i < 9; ++i) nanos *= 10;
      while (take('0')) {
      }
    }
    if (!take(' ')) take_word("\u202f");
    if (const bool is_late = take_word("pm"); is_late || take_word("am")) {
      if (hour.value < 1 || hour.value > 12) return std::nullopt;
      hour.value = hour.value % 12 + (is_late ? 12 : 0);
      take(' ');
    }
    if (minute.count != 2 || second.count != 2 || hour.value > 23 || minute.value > 59 || second.value > 59)
      return std::nullopt;
    return ((hour.value * 60 + minute.value) * 60 + second.value) * kNanosPerSecond + nanos;
  }

  bool zone(Moment& moment) {
    if (take_word("z") || take_word("utc") || take_word("gmt")) moment.offset_seconds = 0;
    const bool is_west = take('-');
    if (!is_west && !take('+')) return true;
    const Digits first = digits();
    const Digits second = first.count != 4 && take(':') ? digits() : Digits{.count = 2};
    const int hours = first.count == 4 ? first.value / 100 : first.value;
    const int minutes = first.count == 4 ? first.value % 100 : second.value;
    if ((!first.is_short() && first.count != 4) || second.count != 2 || hours > 23 || minutes > 59) return false;
    moment.offset_seconds = (is_west ? -60 : 60) * (hours * 60 + minutes);
    return true;
  }

 private:
  bool date_from_number(DateOrder order, Moment& moment, Digits& year, Digits& month, Digits& day) {
    const Digits first = day_of_month();
    if (first.count == 0 || at_end()) return false;
    const char separator = rest_[0];
    if (!skip_any("-/. ")) return false;
    month.value = name_among(kMonths);
    const bool is_named = month.value != 0;
    if (!is_named) month = digits();
    if (is_named ? !skip_any("-/., ") : separator == ' ' || !take(separator)) return false;
    const Digits last = digits();
    year = first.count == 4 ? first : last;
    day = first.count == 4 ? last : first;
    if (is_named || first.count == 4) return true;
    // 1.2.10 is a version.
    if (separator != '/' && last.count != 4 && (first.count != 2 || month.count != 2)) return false;
    moment.depends_on_order = true;
    if (order == DateOrder::kMonthFirst) std::swap(day, month);
    return order == DateOrder::kDayFirst || order == DateOrder::kMonthFirst;
  }

  bool take(char letter) {
    if (!rest_.starts_with(letter)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  bool take_word(std::string_view word) {
    if (at_end() || !equals_ignoring_case(rest_.substr(0, word.size()), word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  // Up to two of them.
  bool skip_any(std::string_view letters) {
    size_t count = 0;
    while (count < 2 && count < rest_.size() && !is_digit(rest_[count]) &&
           letters.find(rest_[count]) != std::string_view::npos)
      ++count;
    rest_.remove_prefix(count);
    return count > 0;
  }

  Digits digits() {
    Digits result;
    for (; result.count < 9 && result.count < rest_.size() && is_digit(rest_[result.count]); ++result.count)
      result.value = result.value * 10 + (rest_[result.count] - '0');
    rest_.remove_prefix(result.count);
    return result;
  }

  Digits day_of_month() {
    const Digits day = digits();
    if (!day.is_short()) return day;
    for (const char* ending : {"st", "nd", "rd", "th"}) {
      if (take_word(ending)) break;
    }
    return day;
  }

  // From 1, or 0 for none. Three letters or more of a name will do.
  int name_among(std::span<const std::string_view> names) {
    size_t size = 0;
    while (size < rest_.size() && is_letter(rest_[size])) ++size;
    for (size_t i = 0; size >= 3 && i < names.size(); ++i) {
      if (!equals_ignoring_case(rest_.substr(0, size), names[i].substr(0, size))) continue;
      rest_.remove_prefix(size);
      return static_cast<int>(i) + 1;
    }
    return 0;
  }

  std::string_view rest_;
};

}  // namespace

bool parse_moment(std::string_view text, DateOrder order, Moment& moment) {
  moment = {};
  Reader reader(trimmed(text));
  if (!reader.date(order, moment)) return false;
  if (reader.at_end()) return true;
  const std::optional<int64_t> nanos = reader.time_mark() ? reader.time() : std::nullopt;
  moment.has_time = true;
  moment.nanos = nanos.value_or(0);
  return nanos && reader.zone(moment) && reader.at_end();
}

std::optional<int64_t> parse_time_of_day(std::string_view text) {
  Reader reader(trimmed(text));
  const std::optional<int64_t> nanos = reader.time();
  return reader.at_end() ? nanos : std::nullopt;
}

}  // namespace lakelet::text
