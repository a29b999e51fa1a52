#include "ingest/address.h"

#include <algorithm>

#include "model/error.h"
#include "model/percent_encoding.h"
#include "storage/schemes.h"

namespace lakelet::ingest {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool is_secret(std::string_view setting) {
  const std::string name = to_lower(setting);
  for (const std::string_view word : {"password", "passwd", "passphrase", "secret", "token", "key.pem", "user.info"}) {
    if (name.find(word) != kNone) return true;
  }
  return false;
}

void add_setting(Address& address, std::string_view setting, bool is_encoded) {
  const size_t equals = setting.find('=');
  if (equals == kNone || equals == 0) {
    fail(ErrorKind::kInvalid, "A setting of {} is not name=value. In an address, write & as %26", address.shown);
  }
  const auto text = [&](std::string_view part) { return is_encoded ? percent_decode(part) : std::string(part); };
  address.settings.emplace(text(setting.substr(0, equals)), text(setting.substr(equals + 1)));
}

// A password may hold an unescaped '/', '?' or '@', and a setting an '@'.
size_t end_of_user(std::string_view rest) {
  const size_t query = rest.find('?', rest.find('/'));
  return rest.substr(0, rest.find('=', query)).rfind('@');
}

void parse_server(Address& address, std::string_view rest) {
  if (const size_t at = end_of_user(rest); at != kNone) {
    const std::string_view user = rest.substr(0, at);
    const size_t colon = user.find(':');
    address.user = percent_decode(user.substr(0, colon));
    if (colon != kNone) address.password = percent_decode(user.substr(colon + 1));
    rest.remove_prefix(at + 1);
  }
  const size_t query = rest.find('?');
  const std::string_view place = rest.substr(0, query);
  const size_t slash = place.find('/');
  address.hosts = place.substr(0, slash);
  if (slash != kNone) address.path = percent_decode(place.substr(slash + 1));
  address.shown = address.scheme + "://" + std::string(place);
  for (size_t start = query; start != kNone;) {
    const size_t end = rest.find('&', ++start);
    if (const std::string_view setting = rest.substr(start, end - start); !setting.empty())
      add_setting(address, setting, true);
    start = end;
  }
}

void star_out(std::string& message, const std::string& secret) {
  const auto is_word = [&](size_t at) {
    return at < message.size() && (std::isalnum(static_cast<unsigned char>(message[at])) != 0 || message[at] == '_');
  };
  if (secret.empty()) return;
  for (size_t at = 0; (at = message.find(secret, at)) != kNone; ++at) {
    // A short password may also be some letters of a word, and stars there would give it away.
    if (!is_word(at - 1) && !is_word(at + secret.size())) message.replace(at, secret.size(), "***");
  }
}

}  // namespace

Address parse_address(std::string_view text, const std::vector<std::string>& options) {
  Address address{.text = std::string(text), .shown = std::string(text), .path = std::string(text)};
  if (const size_t end = text.find("://"); end != kNone) {
    address.scheme = to_lower(text.substr(0, end));
    address.path.clear();
    if (names_files(address.scheme)) {
      // '@', '?' and '%' are ordinary in the names of objects.
      const std::string_view rest = text.substr(end + 3);
      const size_t slash = rest.find('/');
      address.hosts = rest.substr(0, slash);
      if (slash != kNone) address.path = rest.substr(slash + 1);
    } else {
      parse_server(address, text.substr(end + 3));
    }
  }
  for (const std::string& option : options) add_setting(address, option, false);
  return address;
}

std::string without_secrets(std::string message, const Address& address) {
  const auto hide = [&](const std::string& secret) {
    star_out(message, secret);
    star_out(message, percent_encode(secret));
  };
  if (address.password) hide(*address.password);
  for (const auto& [name, value] : address.settings) {
    if (is_secret(name)) hide(value);
    const size_t start = value.find("://");
    const size_t colon = start == kNone ? kNone : value.find(':', start + 3);
    if (const size_t at = value.rfind('@'); at != kNone && colon < at) hide(value.substr(colon + 1, at - colon - 1));
  }
  return message;
}

}  // namespace lakelet::ingest
