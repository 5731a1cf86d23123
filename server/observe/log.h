// The log of a server or a worker, on standard error. Each line is a sentence for people or, with
// --log-format json, an object that also has the event's name and fields.
#pragma once

#include "llvm/ADT/Twine.h"

#include <variant>

namespace dwarfcov {

struct Log {
  enum class Level { debug, info, warning, error, off };
  using Field = std::pair<const char *, std::variant<int64_t, std::string>>;

  Level least = Level::off;
  bool as_json = false;

  void write(Level level, const char *event, const llvm::Twine &message,
             std::initializer_list<Field> fields = {}) const;

  void info(const char *event, const llvm::Twine &message,
            std::initializer_list<Field> fields = {}) const {
    write(Level::info, event, message, fields);
  }
  void warn(const char *event, const llvm::Twine &message,
            std::initializer_list<Field> fields = {}) const {
    write(Level::warning, event, message, fields);
  }
};

/// These names are in the order of Log::Level.
constexpr const char *log_level_names[] = {"debug", "info", "warning", "error"};

} // namespace dwarfcov
