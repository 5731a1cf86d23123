#include "server/observe/log.h"

#include "support/text.h"

#include "llvm/Support/JSON.h"

#include <google/protobuf/util/time_util.h>

namespace dwarfcov {

void Log::write(Level level, const char *event, const llvm::Twine &message,
                std::initializer_list<Field> fields) const {
  if (level < least)
    return;
  std::string level_name = log_level_names[static_cast<int>(level)];
  std::string line;
  if (as_json) {
    llvm::raw_string_ostream out(line);
    llvm::json::OStream json(out);
    json.object([&] {
      using google::protobuf::util::TimeUtil;
      json.attribute("time", TimeUtil::ToString(TimeUtil::GetCurrentTime()));
      json.attribute("level", level_name);
      json.attribute("event", event);
      json.attribute("message", as_message(message.str()));
      for (const auto &[name, value] : fields)
        if (const auto *text = std::get_if<std::string>(&value))
          json.attribute(name, as_message(*text));
        else
          json.attribute(name, std::get<int64_t>(value));
    });
  } else {
    line = (level == Level::info ? "" : level_name + ": ") + printable(message.str());
    std::ranges::replace(line, '\n', ' '); // A user's text must not pass for another entry.
  }
  line += '\n';
  std::fwrite(line.data(), 1, line.size(), stderr);
}

} // namespace dwarfcov
