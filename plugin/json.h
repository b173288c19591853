// JSON, built as text so that it outlives the trees that it describes.
#pragma once

#include "gcc.h"

namespace heddle {

using Json = std::string;

inline Json quote(const std::string &text) {
  Json json = "\"";
  for (unsigned char byte : text) {
    char escape[8];
    if (byte >= ' ' && byte != '"' && byte != '\\')
      json += byte;
    else
      json.append(escape, snprintf(escape, sizeof escape, "\\u%04x", byte));
  }
  return json + '"';
}

inline Json number(long long value) { return std::to_string(value); }

inline Json join(char open, const std::vector<Json> &items, char close) {
  Json json(1, open);
  for (const Json &item : items) json.append(json.size() > 1 ? "," : "").append(item);
  return json += close;
}

inline Json list(const std::vector<Json> &items) { return join('[', items, ']'); }

// One case of a Rust enum.
inline Json tagged(const char *tag, const Json &value) { return "{" + quote(tag) + ":" + value + "}"; }

class Object {
  std::vector<Json> members;

public:
  // Leaves out an empty value.
  Object &add(const std::string &key, const Json &value) {
    if (!value.empty()) members.push_back(quote(key) + ":" + value);
    return *this;
  }
  Object &flag(const char *key, bool value) { return add(key, value ? "true" : ""); }
  operator Json() const { return join('{', members, '}'); }
};

} // namespace heddle
